"""The side channel between a test and its steps, which works whatever a sandbox hides.

A step calls the shell function `checkpoint NAME`. That tells a listener in the test, and returns when the test lets it.
"""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Callable

from .patience import DEADLINE_SECONDS


class Checkpoints:
    def __init__(self, host: str) -> None:
        self._changed = threading.Condition()
        self._arrivals: list[str] = []
        self._held: set[str] = set()
        self._admitted = math.inf
        self._waiting: dict[int, asyncio.StreamWriter] = {}  # By place in `_arrivals`.

        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, host, 0, backlog=1024))
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def close(self) -> None:
        """No step may be alive."""
        asyncio.run_coroutine_threadsafe(self._drain(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def env(self) -> dict[str, str]:
        """The variable from which bash imports the function."""
        host, port = self._server.sockets[0].getsockname()
        return {"BASH_FUNC_checkpoint%%": f'() {{ {{ echo "$*" >&3; read -r _ <&3; }} 3<>/dev/tcp/{host}/{port}; }}'}

    @property
    def arrivals(self) -> list[str]:
        """Every name so far, in order."""
        with self._changed:
            return list(self._arrivals)

    def hold(self, *names: str) -> None:
        with self._changed:
            self._held.update(names)

    def release(self, *names: str) -> None:
        with self._changed:
            self._held.difference_update(names)
        self._loop.call_soon_threadsafe(self._answer)

    def admit(self, count: float) -> None:
        """Holds every arrival after the first `count`."""
        with self._changed:
            self._admitted = count
        self._loop.call_soon_threadsafe(self._answer)

    def reached(self, *names: str) -> None:
        """Waits until each name has arrived, as often as it is given."""
        self._wait(lambda: Counter(names) <= Counter(self._arrivals), f"steps reach {names}")

    def counted(self, count: int) -> None:
        self._wait(lambda: len(self._arrivals) >= count, f"{count} checkpoints are reached")

    def _wait(self, condition: Callable[[], bool], what: str) -> None:
        with self._changed:
            if not self._changed.wait_for(condition, DEADLINE_SECONDS):
                raise AssertionError(f"gave up waiting until {what}; the last were {self._arrivals[-10:]}")

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        line = await reader.readline()
        if not line:
            return writer.close()
        with self._changed:
            self._waiting[len(self._arrivals)] = writer
            self._arrivals.append(line.decode().strip())
            self._changed.notify_all()
        self._answer()

    def _answer(self) -> None:
        with self._changed:
            for place in list(self._waiting):
                if place < self._admitted and self._arrivals[place] not in self._held:
                    writer = self._waiting.pop(place)
                    writer.write(b"\n")
                    writer.close()

    async def _drain(self) -> None:
        self._server.close()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        for writer in self._waiting.values():
            writer.close()
