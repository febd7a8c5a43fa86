"""The systems that are measured, one to a file."""
from systems.bare import Bare
from systems.buildbot import Buildbot
from systems.nomad import Nomad, NomadCluster
from systems.system import System
from systems.troupe import Troupe, TroupeCluster

SYSTEMS: dict[str, type[System]] = {
    "troupe": Troupe, "troupe-cluster": TroupeCluster, "bare": Bare,
    "nomad": Nomad, "nomad-cluster": NomadCluster, "buildbot": Buildbot}
