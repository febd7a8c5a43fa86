"""Nomad 1.11: servers and clients as separate processes, with state on disk and only the `raw_exec` driver."""
import itertools
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

from harness import Failure, Span, kill_daemon, output, run_program, timed, until
from systems import web
from systems.node import COORDINATOR, WORKER, Node, Programs, split
from systems.system import CALLS_AT_ONCE, Setup, System, find_program

Json = dict[str, Any]

# These look for cloud metadata services, Consul and Vault. Another version of Nomad may have more.
FINGERPRINTS_OFF = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
JOB_MHZ = 100  # A client advertises this much for each slot, which is what limits the jobs.

job_numbers = itertools.count(1)


class Nomad(System):
    server_count, client_count = 1, 1

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.servers = setup.equip([Node(f"server{n + 1}", COORDINATOR, f"127.0.0.{10 + n}", 0, setup.programs)
                                    for n in range(self.server_count)])
        self.clients = setup.equip([Node(f"client{n + 1}", WORKER, f"127.0.0.{100 + n}", slots, setup.programs)
                                    for n, slots in enumerate(split(setup.slots, self.client_count))])
        self.nodes = self.servers + self.clients
        self.api = Api(self.servers[0])

    @staticmethod
    def locate(build: Path) -> Programs:
        return {"nomad": find_program("nomad", "conda-forge")}

    @staticmethod
    @contextmanager
    def tidying_host() -> Iterator[None]:
        before = cgroups()
        try:
            yield
        finally:
            for cgroup in sorted(cgroups() - before, reverse=True):
                with suppress(OSError):
                    cgroup.rmdir()

    def version(self) -> str:
        return output(self.setup.programs["nomad"], "version").split()[1].removeprefix("v")

    def start(self) -> float:
        """From then on it calls the leader, which spares Nomad the forwarding."""
        began = time.time()
        pids = {server.name: self.start_server(server) for server in self.servers}
        first = until(lambda: self.api.submit(job_of("true")))
        accepted = time.time()

        for server in self.servers:  # Clients start once every server can answer them.
            until(lambda: bool(Api(server).call("operator/keyring/keys?stale")))
        for client in self.clients:
            self.start_client(client)
        until(self.is_formed, every_s=0.05)
        self.api = Api(self.leader())
        self.server_pid = pids[self.api.agent.name]
        self.api.wait_for(first)
        return accepted - began

    def run(self, command: str, jobs: int = 1) -> Span:
        """Repeats the submission while there is no leader. Its id makes that safe."""
        job = job_of(command, jobs)
        return timed(lambda: self.api.wait_for(until(lambda: self.api.submit(job)), jobs))

    def run_separately(self, command: str, jobs: int) -> Span:
        parent = self.api.submit(job_of(command) | {"ParameterizedJob": {"Payload": "forbidden"}})

        def dispatch() -> None:
            with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
                list(pool.map(self.api.call, [f"job/{parent}/dispatch"] * jobs, [{}] * jobs))
            self.api.follow(parent, lambda summary: bool(summary["Children"]["Dead"] >= jobs))

        span = timed(dispatch)
        allocations = self.api.call("allocations")
        states = [each["ClientStatus"] for each in allocations if each["JobID"].startswith(f"{parent}/")]
        if states != ["complete"] * jobs:
            raise Failure(f"{states.count('complete')} of {len(states)} allocations completed, for {jobs} jobs")
        return span

    def run_by_cli(self, command: str) -> Span:
        job = job_of(command)
        file = Path(f"{job['ID']}.json")
        file.write_text(json.dumps({"Job": job}))
        submission = run_program(
            self.setup.programs["nomad"], "job", "run", f"-address={self.api.url}", "-detach", "-json", str(file))
        self.api.wait_for(job["ID"])
        return Span(submission.began, time.time())

    def launch(self, command: str, jobs: int) -> None:
        self.api.submit(job_of(command, jobs))

    def run_with_log(self, command: str, megabytes: int) -> HTTPResponse:
        """Reads the log as a file, and straight from the client that ran the job."""
        job = self.api.submit(job_of(command, log_mb=megabytes))
        self.api.wait_for(job)
        allocation = self.api.call(f"job/{job}/allocations")[0]
        client = next(each for each in self.clients if each.name == allocation["NodeName"])
        return web.request(f"{Api(client).url}/v1/client/fs/cat/{allocation['ID']}?path=alloc/logs/t.stdout.0")

    def kill_leader(self) -> float:
        leader = self.leader()
        self.api = Api(next(server for server in self.servers if server != leader))
        return kill_daemon(leader.name)

    def leader(self) -> Node:
        address = until(lambda: str(self.api.call("status/leader"))).partition(":")[0]
        return next(server for server in self.servers if server.address == address)

    def is_formed(self) -> bool:
        voters = [each["Voter"] for each in self.api.call("operator/raft/configuration")["Servers"]].count(True)
        ready = [each["Status"] for each in self.api.call("nodes")].count("ready")
        return (voters, ready) == (self.server_count, self.client_count)

    def start_server(self, server: Node) -> int:
        others = [f"{each.address}:4648" for each in self.servers if each != server]
        return start_agent(server, server={
            "enabled": True, "bootstrap_expect": self.server_count, "raft_multiplier": 1,
            "server_join": {"retry_join": others, "retry_interval": "100ms"}})

    def start_client(self, client: Node) -> None:
        start_agent(client, plugin={"raw_exec": {"config": {"enabled": True}}}, client={
            "enabled": True, "servers": [f"{server.address}:4647" for server in self.servers],
            "network_interface": "lo", "network_speed": 1000,
            "cpu_total_compute": JOB_MHZ * client.slots, "memory_total_mb": 10**6,
            "gc_max_allocs": 10**5, "gc_disk_usage_threshold": 99, "gc_inode_usage_threshold": 99,
            "options": {"fingerprint.denylist": FINGERPRINTS_OFF, "driver.allowlist": "raw_exec"}})


class NomadCluster(Nomad):
    server_count, client_count = 3, 2


class Api:
    """One agent's HTTP API."""

    def __init__(self, agent: Node) -> None:
        self.agent = agent
        self.url = f"http://{agent.address}:4646"

    def call(self, path: str, body: object = None) -> Any:
        return web.call(f"{self.url}/v1/{path}", body)

    def submit(self, job: Json) -> str:
        self.call("jobs", {"Job": job})
        return str(job["ID"])

    def wait_for(self, job: str, count: int = 1) -> None:
        self.follow(job, lambda summary: bool(summary["Summary"]["g"]["Complete"] >= count))

    def follow(self, job: str, done: Callable[[Json], bool]) -> None:
        """With blocking queries, so that waiting costs the server little."""
        index = 0
        while not done(summary := self.call(f"job/{job}/summary?index={index}")):
            if summary["Summary"]["g"]["Failed"]:
                raise Failure(f"{job} failed")
            index = summary["ModifyIndex"]


def start_agent(node: Node, **role: Json) -> int:
    Path(f"{node.name}.json").write_text(json.dumps({
        "name": node.name, "data_dir": str(Path(node.name).absolute()), "log_level": "WARN",
        "bind_addr": node.address, "advertise": dict.fromkeys(("http", "rpc", "serf"), node.address),
        "disable_update_check": True, "disable_anonymous_signature": True,
        "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
        "vault": {"enabled": False}, "limits": {"http_max_conns_per_client": 0}, **role}))
    return node.start("nomad", "agent", "-config", f"{node.name}.json")


def job_of(command: str, count: int = 1, log_mb: int = 0) -> Json:
    """Without `log_mb` no output is captured, which saves Nomad a process for each job."""
    file_mb = max(log_mb, 1)
    task = {"Name": "t", "Driver": "raw_exec", "Config": {"command": "/bin/sh", "args": ["-c", command]},
            "Resources": {"CPU": JOB_MHZ, "MemoryMB": 64 + 2 * file_mb},
            "LogConfig": {"Disabled": not log_mb, "MaxFiles": 2, "MaxFileSizeMB": file_mb}}
    group = {"Name": "g", "Count": count, "Tasks": [task], "EphemeralDisk": {"SizeMB": 10 * file_mb},
             "RestartPolicy": {"Attempts": 0, "Delay": 0, "Interval": 600 * 10**9, "Mode": "fail"},
             "ReschedulePolicy": {"Attempts": 0, "Unlimited": False}}
    return {"ID": f"job{next(job_numbers)}", "Type": "batch", "TaskGroups": [group]}


def cgroups() -> set[Path]:
    """A client makes these, and they outlive both it and the namespaces."""
    return {path for pattern in ("*/nomad/**", "nomad.slice/**") for path in Path("/sys/fs/cgroup").glob(pattern)}
