"""A network and a disk of the test's own. Both need root, and neither can be seen from outside the test."""

import contextlib
import ctypes
import errno
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000


def _call(function: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function} failed")


def _open_network_namespace() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


class Network:
    """Hosts in namespaces of their own, on a bridge in a further one.

    Until `close`, the calling thread and all that it starts are in the bridge's namespace, and reach every host.
    """

    HUB = "10.77.0.254"
    # Packets for this gateway leave and are lost, so their sender gets no error.
    _VOID = "10.77.0.253"

    def __init__(self) -> None:
        self._outside = _open_network_namespace()
        _call("unshare", CLONE_NEWNET)
        self._hub = _open_network_namespace()
        self._namespaces: dict[str, int] = {}
        self._addresses: dict[str, str] = {}
        self._ip(None, "link set lo up", "link add name hub address 02:00:00:00:00:fe type bridge",
                 f"address add {self.HUB}/24 dev hub", "link set dev hub up")

    def close(self) -> None:
        _call("setns", self._outside, CLONE_NEWNET)
        for descriptor in self._outside, self._hub, *self._namespaces.values():
            os.close(descriptor)

    def add_host(self, name: str) -> str:
        """Returns its address."""
        _call("unshare", CLONE_NEWNET)
        self._namespaces[name] = _open_network_namespace()
        self._set_local_ports("61000 65534")
        _call("setns", self._hub, CLONE_NEWNET)
        address = self._addresses[name] = f"10.77.0.{len(self._namespaces)}"
        self._ip(None, f"link add name to-{name} type veth peer name eth0 netns {self._path(name)}",
                 f"link set dev to-{name} master hub up")
        self._ip(name, "link set lo up", f"address add {address}/24 dev eth0", "link set dev eth0 up",
                 f"neighbour add {self._VOID} lladdr 02:00:00:00:00:fd dev eth0",
                 f"route add default via {self._VOID} table 100")
        return address

    def entrance(self, name: str) -> list[str]:
        """The words before a command that is to run on the host."""
        return ["nsenter", f"--net={self._path(name)}"]

    @contextlib.contextmanager
    def losing(self, ways: Iterable[tuple[str, str]], only_calls: bool = False) -> Iterator[None]:
        """Loses the packets from the first host of each pair to the second.

        With `only_calls`, the first still answers on the connections that the second opens.
        """
        ports = "ipproto tcp dport 1-60999" if only_calls else ""
        rules = [(source, f"to {self._addresses[target]} {ports} lookup 100") for source, target in ways]
        for source, rule in rules:
            self._ip(source, f"rule add {rule}")
        yield
        for source, rule in rules:
            self._ip(source, f"rule delete {rule}")

    @staticmethod
    def _set_local_ports(ports: str) -> None:
        """Callers get ports above those of all listeners, so that a rule can tell a call from an answer."""
        Path("/proc/sys/net/ipv4/ip_local_port_range").write_text(ports)

    def _path(self, name: str) -> str:
        return f"/proc/{os.getpid()}/fd/{self._namespaces[name]}"

    def _ip(self, host: str | None, *commands: str) -> None:
        subprocess.run([*(self.entrance(host) if host else []), "ip", "-batch", "-"], input="\n".join(commands) + "\n",
                       text=True, check=True)


class SmallDisk:
    """A file system in memory. The calling thread stays in the mount namespace that is made for it."""

    def __init__(self, path: Path, mebibytes: int) -> None:
        self.path = path
        path.mkdir()
        _call("unshare", CLONE_NEWNS)
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "small", path], check=True)

    def close(self) -> None:
        subprocess.run(["umount", "--lazy", self.path], check=True)

    def fill(self, spare_bytes: int = 0) -> None:
        """May be repeated, to take the space that has come free."""
        with (self.path / "ballast").open("ab") as ballast:
            # By halves, since others take space meanwhile.
            while (excess := shutil.disk_usage(self.path).free - spare_bytes) > 0:
                try:
                    os.posix_fallocate(ballast.fileno(), ballast.seek(0, os.SEEK_END), excess // 2 + 1)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise

    def free(self) -> None:
        (self.path / "ballast").unlink()
