"""The systems that are measured, one to a file."""
from systems.bare import Bare
from systems.buildbot import Buildbot
from systems.nomad import Nomad
from systems.system import System
from systems.troupe import Troupe

SYSTEMS: dict[str, type[System]] = {"troupe": Troupe, "bare": Bare, "nomad": Nomad, "buildbot": Buildbot}
