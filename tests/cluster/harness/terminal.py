"""Runs `troupe` on a pseudo-terminal."""

import os
import re
import select
import subprocess
import termios
from pathlib import Path

from .client import BUILD, Client
from .patience import DEADLINE_SECONDS, wait_until

ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    def __init__(self, troupe: Client, *words: str | Path, env: dict[str, str] | None = None) -> None:
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        self._received = b""
        self._process = subprocess.Popen(
            ["setsid", "--ctty", BUILD / "troupe", *words], cwd=troupe.directory,
            env=troupe.env | {"TERM": "xterm"} | (env or {}), stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    @property
    def raw(self) -> str:
        return self._received.decode(errors="replace")

    @property
    def text(self) -> str:
        """All that was ever drawn, without escape sequences."""
        return ESCAPE.sub("", self.raw).replace("\r", "")

    def shows(self, pattern: str) -> None:
        def drawn() -> bool:
            self._receive()
            return re.search(pattern, self.text) is not None

        wait_until(drawn, f"the terminal shows {pattern!r}")

    def press_ctrl_c(self) -> None:
        os.write(self._master, b"\x03")

    def finish(self) -> int:
        wait_until(lambda: not self._receive(), "the command lets go of the terminal")
        code = self._process.wait(DEADLINE_SECONDS)
        os.close(self._master)
        return code

    def _receive(self) -> bool:
        """False once no process has the terminal open."""
        try:
            while select.select([self._master], [], [], 0)[0]:
                self._received += os.read(self._master, 1 << 16)
        except OSError:
            return False
        return True
