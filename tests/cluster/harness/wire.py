"""A TCP relay that can go wrong at a chosen point of the traffic."""

import asyncio
import threading

UP, DOWN = "up", "down"


class Wire:
    """Carries connections from `host` to `target` on the same port. `UP` is from the caller."""

    def __init__(self, host: str, target: str, port: int) -> None:
        self._target = target, port
        self._plan: tuple[str, int, float | None] | None = None
        self.struck = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, host, port))
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def close(self) -> None:
        """Neither end may be alive."""
        asyncio.run_coroutine_threadsafe(self._drain(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def upset(self, way: str, skip: int, delay: float | None = None) -> None:
        """Lets `skip` writes pass that way. The next is delayed by some seconds, or else lost with its connection."""
        self.struck.clear()
        self._plan = way, skip, delay

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            far_reader, far_writer = await asyncio.open_connection(*self._target)
        except OSError:
            return writer.close()
        await asyncio.gather(self._carry(UP, reader, far_writer), self._carry(DOWN, far_reader, writer))

    async def _carry(self, way: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while (data := await reader.read(1 << 16)) and await self._passes(way):
                writer.write(data)
                await writer.drain()
        except OSError:
            pass
        writer.close()

    async def _passes(self, way: str) -> bool:
        if self._plan is None or self._plan[0] != way:
            return True
        _, skip, delay = self._plan
        self._plan = (way, skip - 1, delay) if skip else None
        if skip:
            return True
        await asyncio.sleep(delay or 0)
        self.struck.set()
        return delay is not None

    async def _drain(self) -> None:
        self._server.close()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
