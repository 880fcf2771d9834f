from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Any

from ._results import Event, Outcome
from ._settings import Request

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._hive import Hive


class Conversation:
    """Turns that share their messages, their skills and their work folder, one after another.

    `history` is JSON. Store it, and give it to `Hive.conversation` to go on later.
    """

    def __init__(self, hive: Hive, history: Mapping[str, Any] | None) -> None:
        self._hive = hive
        self.history: Mapping[str, Any] = {} if history is None else history

    def run(self, message: str, **request: Unpack[Request]) -> Outcome:
        return self._note(self._hive.run(message, **self._continued(request)))

    async def arun(self, message: str, **request: Unpack[Request]) -> Outcome:
        return self._note(await self._hive.arun(message, **self._continued(request)))

    def stream(self, message: str, **request: Unpack[Request]) -> Iterator[Event]:
        with closing(self._hive.stream(message, **self._continued(request))) as events:
            for event in events:
                if event.outcome:
                    self._note(event.outcome)
                yield event

    async def astream(self, message: str, **request: Unpack[Request]) -> AsyncIterator[Event]:
        async with aclosing(self._hive.astream(message, **self._continued(request))) as events:
            async for event in events:
                if event.outcome:
                    self._note(event.outcome)
                yield event

    def _continued(self, request: Request) -> Request:
        return {"history": self.history, **request}

    def _note(self, outcome: Outcome) -> Outcome:
        self.history = outcome.history or self.history
        return outcome
