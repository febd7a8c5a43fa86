"""Nomad 1.11: one server and one client, with state on disk and only the `raw_exec` driver."""
import itertools
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

from harness import Failure, Span, output, run_program, start_daemon, timed, until
from systems import web
from systems.system import CALLS_AT_ONCE, Programs, System, find_program

Json = dict[str, Any]

SERVER, CLIENT = "127.0.0.10", "127.0.0.100"
# These look for cloud metadata services, Consul and Vault. Another version of Nomad may have more.
FINGERPRINTS_OFF = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
JOB_MHZ = 100  # The client advertises this much for each slot, which is what limits the jobs.

job_numbers = itertools.count(1)


class Nomad(System):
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
        began = time.time()
        self.server_pid = self.start_agent("server", SERVER, server={
            "enabled": True, "bootstrap_expect": 1, "raft_multiplier": 1})
        first = until(lambda: submit(job_of("true")))
        accepted = time.time()

        until(lambda: bool(api("operator/keyring/keys")))
        self.start_agent("client", CLIENT, plugin={"raw_exec": {"config": {"enabled": True}}}, client={
            "enabled": True, "servers": [f"{SERVER}:4647"], "network_interface": "lo", "network_speed": 1000,
            "cpu_total_compute": JOB_MHZ * self.setup.slots, "memory_total_mb": 10**6,
            "gc_max_allocs": 10**5, "gc_disk_usage_threshold": 99, "gc_inode_usage_threshold": 99,
            "options": {"fingerprint.denylist": FINGERPRINTS_OFF, "driver.allowlist": "raw_exec"}})
        until(lambda: any(node["Status"] == "ready" for node in api("nodes")), every_s=0.05)
        wait_for(first)
        return accepted - began

    def run(self, command: str, jobs: int = 1) -> Span:
        job = job_of(command, jobs)
        return timed(lambda: wait_for(submit(job), jobs))

    def run_separately(self, command: str, jobs: int) -> Span:
        parent = submit(job_of(command) | {"ParameterizedJob": {"Payload": "forbidden"}})

        def dispatch() -> None:
            with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
                list(pool.map(api, [f"job/{parent}/dispatch"] * jobs, [{}] * jobs))
            follow(parent, lambda summary: bool(summary["Children"]["Dead"] >= jobs))

        span = timed(dispatch)
        states = [each["ClientStatus"] for each in api("allocations") if each["JobID"].startswith(f"{parent}/")]
        if states != ["complete"] * jobs:
            raise Failure(f"{states.count('complete')} of {len(states)} allocations completed, for {jobs} jobs")
        return span

    def run_by_cli(self, command: str) -> Span:
        job = job_of(command)
        file = Path(f"{job['ID']}.json")
        file.write_text(json.dumps({"Job": job}))
        submission = run_program(
            self.setup.programs["nomad"], "job", "run", f"-address=http://{SERVER}:4646", "-detach", "-json", str(file))
        wait_for(job["ID"])
        return Span(submission.began, time.time())

    def launch(self, command: str, jobs: int) -> None:
        submit(job_of(command, jobs))

    def run_with_log(self, command: str, megabytes: int) -> HTTPResponse:
        """Reads the log as a file, and straight from the client."""
        job = submit(job_of(command, log_mb=megabytes))
        wait_for(job)
        allocation = api(f"job/{job}/allocations")[0]["ID"]
        return web.request(f"http://{CLIENT}:4646/v1/client/fs/cat/{allocation}?path=alloc/logs/t.stdout.0")

    def start_agent(self, name: str, address: str, **role: Json) -> int:
        Path(f"{name}.json").write_text(json.dumps({
            "name": name, "data_dir": str(Path(name).absolute()), "log_level": "WARN",
            "bind_addr": address, "advertise": {"http": address, "rpc": address, "serf": address},
            "disable_update_check": True, "disable_anonymous_signature": True,
            "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
            "vault": {"enabled": False}, "limits": {"http_max_conns_per_client": 0}, **role}))
        return start_daemon(name, self.setup.programs["nomad"], "agent", "-config", f"{name}.json")


def api(path: str, body: object = None) -> Any:
    return web.call(f"http://{SERVER}:4646/v1/{path}", body)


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


def submit(job: Json) -> str:
    api("jobs", {"Job": job})
    return str(job["ID"])


def wait_for(job: str, count: int = 1) -> None:
    follow(job, lambda summary: bool(summary["Summary"]["g"]["Complete"] >= count))


def follow(job: str, done: Callable[[Json], bool]) -> None:
    """With blocking queries, so that waiting costs the server little."""
    index = 0
    while not done(summary := api(f"job/{job}/summary?index={index}")):
        if summary["Summary"]["g"]["Failed"]:
            raise Failure(f"{job} failed")
        index = summary["ModifyIndex"]


def cgroups() -> set[Path]:
    """A client makes these, and they outlive both it and the namespaces."""
    return {path for pattern in ("*/nomad/**", "nomad.slice/**") for path in Path("/sys/fs/cgroup").glob(pattern)}
