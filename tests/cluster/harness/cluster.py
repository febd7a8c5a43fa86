"""Several nodes, and the base of the tests that need them."""

import itertools
import json
import random
import shutil
from pathlib import Path

from . import processes
from .case import Case
from .client import BUILD, Client, Run
from .namespaces import Network
from .node import Node
from .patience import wait_until
from .workflows import job, workflow


class Cluster:
    """Each node has its name as a label, a config file, and an address on loopback or a host of `network` to itself.

    `troupe` has a copy of the profile that names only the founder, as an operator's would.
    """

    def __init__(self, case: Case, troupe: Client, network: Network | None = None) -> None:
        self.troupe = troupe
        self.network = network
        self.coordinators: list[Node] = []
        self.workers: list[Node] = []
        self._case = case
        self._env = dict(troupe.env)
        self._serial = itertools.count(1)
        self._subnet = "127.%d.%d" % tuple(random.SystemRandom().choices(range(1, 255), k=2))

    @property
    def nodes(self) -> list[Node]:
        return self.coordinators + self.workers

    def new_host(self) -> str:
        return f"{self._subnet}.{next(self._serial)}"

    def machine(self, name: str, *, slots: int | None = 2, listens: bool = True, config: dict | None = None,
                data: Path | None = None, env: dict[str, str] | None = None, program: Path = BUILD / "troupe") -> Node:
        """A node that has not started yet."""
        scratch = self._case.scratch
        place = next(path for count in itertools.count(1) if not (path := scratch / f"{name}.{count}").exists())
        place.mkdir()
        host = self.network.add_host(name) if self.network else self.new_host()
        launcher = [*self.network.entrance(name), program] if self.network else [program]
        options = ["--label", name, "--config", place / "config.yml"]
        options += [] if slots is None else ["--slots", str(slots)]
        node = Node(name, data or place / "data", scratch / f"{place.name}.log", self._env | (env or {}), options,
                    launcher, host if listens else None)
        self.configure(node, config or {})
        self._case.addCleanup(node.close)
        self._case.addCleanup(processes.kill_descendants)
        return node

    @staticmethod
    def configure(node: Node, config: dict) -> None:
        Path(node.options[node.options.index("--config") + 1]).write_text(json.dumps(config))

    def found(self, node: Node) -> Node:
        """Starts a node that has no token, and takes its profile."""
        node.start()
        self.coordinators = [node]
        self.troupe.env["TROUPE_PROFILE"] = str(shutil.copy(node.profile, node.log.with_suffix(".profile")))
        return node

    def token(self, role: str, *options: str) -> str:
        return self.troupe("token", "create", "--role", role, *options).out.strip()

    def join(self, role: str, *nodes: Node) -> None:
        """All at once."""
        for node in nodes:
            node.token = self.token(role)
        self.start(*nodes)
        (self.workers if role == "worker" else self.coordinators).extend(nodes)

    def add_worker(self, name: str, **keys) -> Node:
        node = self.machine(name, listens=False, **keys)
        self.join("worker", node)
        return node

    def add_coordinator(self, name: str, **keys) -> Node:
        node = self.machine(name, **keys)
        self.join("coordinator", node)
        return node

    def form(self, coordinators: int, workers: int = 0, slots: int = 2, **settings: str) -> None:
        """They are named c1, c2 and so on, and w1, w2 and so on. `slots` is that of each coordinator."""
        self.found(self.machine("c1", slots=slots))
        if settings:
            self.set(**settings)
        self.join("coordinator", *(self.machine(f"c{n}", slots=slots) for n in range(2, coordinators + 1)))
        self.join("worker", *(self.machine(f"w{n}", slots=4, listens=False) for n in range(1, workers + 1)))
        self.settle()

    @staticmethod
    def start(*nodes: Node) -> None:
        for node in nodes:
            node.spawn()
        for node in nodes:
            node.says("is ready")

    def drop(self, node: Node) -> None:
        """It is no longer expected to be a member."""
        (self.workers if node in self.workers else self.coordinators).remove(node)

    def set(self, **settings: str | Path) -> None:
        self.troupe("settings", "set", *(f"{name.replace('_', '-')}={value}" for name, value in settings.items()))

    def status(self) -> dict:
        """As a leader confirms it."""
        def confirmed() -> dict | None:
            outcome = self.troupe("cluster", "status", "--json", code=None)
            return outcome.json if outcome.code == 0 else None

        return wait_until(confirmed, "the cluster has a quorum")

    def members(self) -> dict[str, dict]:
        """The coordinators, by name."""
        return {each["name"]: each for each in self.status()["coordinators"]}

    def peers(self) -> dict[str, dict]:
        """By name."""
        return {each["name"]: each for each in self.troupe("peer", "list", "--json").json["peers"]}

    def leader(self) -> Node:
        def named() -> Node | None:
            name = self.status()["leader"]
            return next((node for node in self.coordinators if node.name == name and node.running), None)

        return wait_until(named, "a living coordinator leads")

    def roles(self) -> list[Node]:
        """The leader, then the other coordinators."""
        leader = self.leader()
        return [leader, *(node for node in self.coordinators if node is not leader)]

    def settle(self) -> None:
        """Waits until the cluster has just the expected nodes, connected, up to date and seated."""
        def unsettled() -> object:
            status, peers = self.status(), self.peers()
            members = status["coordinators"]
            sound = [each["name"] for each in members if each["reachable"] and each["applied"] >= applied
                     and each["seat"] in ("voter", "learner") and not each["missing_blobs"]]
            settled = (sorted(sound) == sorted(node.name for node in self.coordinators) and len(sound) == len(members)
                       and status["tolerated_failures"] == (len(members) - 1) // 2
                       and {name: each["connected"] for name, each in peers.items()} == expected)
            return None if settled else (status, {name: each["connected"] for name, each in peers.items()})

        expected = {node.name: True for node in self.nodes}
        applied = max(each["applied"] for each in self.status()["coordinators"])
        try:
            wait_until(lambda: not unsettled(), "the cluster has settled")
        except AssertionError as error:
            raise AssertionError(f"{error}: {unsettled()}") from None

    def client_at(self, *nodes: Node) -> Client:
        """A client that at first knows only these coordinators."""
        home = self._case.make_directory(self._case.scratch)
        profile = json.loads(Path(self.troupe.env["TROUPE_PROFILE"]).read_text())
        (home / "profile").write_text(json.dumps(profile | {"addresses": [node.address for node in nodes]}))
        return Client(self.troupe.directory,
                      self.troupe.env | {"TROUPE_PROFILE": str(home / "profile"), "XDG_CACHE_HOME": str(home)})


class ClusterCase(Case):
    """`self.troupe` is the client of `self.cluster`, which has no nodes yet."""

    network: Network | None = None

    def setUp(self) -> None:
        super().setUp()
        self.cluster = Cluster(self, self.troupe, self.network)

    def tearDown(self) -> None:
        try:
            if self._problems() == self._problems_before and any(node.running for node in self.cluster.coordinators):
                self.assertEqual(self.troupe("dead-letter", "list", "--json").json, {"dead_letters": []})
        finally:
            super().tearDown()

    def submit(self, source: dict | str | bytes, *options: str, troupe: Client | None = None) -> Run:
        troupe = troupe or self.troupe
        return Run(troupe, troupe("submit", self.write(source), *options).out.strip())

    def runs_a_job_on(self, *nodes: Node) -> None:
        run = self.submit(workflow({node.name: job("echo fine", runs_on=node.name) for node in nodes})).ends()
        self.assertEqual({name: each["node"] for name, each in run.jobs().items()},
                         {node.name: node.name for node in nodes})
        self.assertEqual(run.log(), "fine\n" * len(nodes))
