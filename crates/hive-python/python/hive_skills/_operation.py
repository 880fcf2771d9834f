"""One call of the engine, which a thread or an asyncio task sees through.

The engine only sends messages. Callbacks run here, so their exceptions never leave Python.
"""

from __future__ import annotations

import functools
import inspect
import json
import logging
import os
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator, Mapping
from contextlib import aclosing, closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from . import _native
from ._callbacks import Callback
from ._errors import exception
from ._messages import Json
from ._remote import Remote, encode, runtime

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")
S = TypeVar("S")
P = ParamSpec("P")

logger = logging.getLogger("hive_skills")
# Python handles Ctrl-C only between two waits.
WAIT_MILLISECONDS = 50
# For the scripts of a cancelled call to be killed.
GRACE_SECONDS = 5


@dataclass(frozen=True)
class Operation(Generic[T]):
    target: Remote | None
    method: str
    arguments: Mapping[str, Any]
    read: Callable[[Any], T]
    callbacks: Mapping[int, Callback]

    def run(self) -> T:
        with closing(self.messages()) as messages:
            try:
                *_, last = messages
            except RuntimeError as error:
                # A generator turns a callback's `StopIteration` into this.
                if str(error).startswith("generator") and error.__cause__:
                    raise error.__cause__ from None
                raise
        return self.result(last)

    async def arun(self) -> T:
        async with aclosing(self.amessages()) as messages:
            *_, last = [message async for message in messages]
        return self.result(last)

    def result(self, last: Json) -> T:
        for warning in last["warnings"]:
            logger.warning("%s", warning)
        if "error" in last:
            raise exception(last["error"])
        return self.read(last["result"])

    def messages(self) -> Generator[Json, None, None]:
        """The events, and then the last message."""
        call, message = self._start(), dict[str, Any]()
        try:
            while not _is_last(message):
                message = self._read(call.wait(WAIT_MILLISECONDS))
                if "question" in message:
                    callback = self.callbacks[message["callback"]]
                    result = callback.start(message["input"])
                    result = _wait_for(result) if inspect.isawaitable(result) else result
                    _answer(call, message, callback.finish(result))
                elif "event" in message or _is_last(message):
                    yield message
        finally:
            call.cancel()
            while not _is_last(message) and (text := call.wait(GRACE_SECONDS * 1000)):
                message = self._read(text)

    async def amessages(self) -> AsyncGenerator[Json, None]:
        # Importing it takes longer than all the rest of this package.
        import asyncio

        call, loop = self._start(), asyncio.get_running_loop()
        queue: asyncio.Queue[Json | BaseException] = asyncio.Queue()
        answering: dict[int, asyncio.Task[None]] = {}

        def listen() -> None:
            message: Json = {}
            # A loop that has closed takes no more.
            with suppress(RuntimeError):
                while not _is_last(message):
                    message = self._read(call.wait(1000))
                    loop.call_soon_threadsafe(queue.put_nowait, message)
            call.cancel()

        async def answer(question: Json) -> None:
            callback = self.callbacks[question["callback"]]
            try:
                # A plain function must not hold up the loop, and a coroutine only begins there.
                result = await asyncio.to_thread(callback.start_in_thread, question["input"])
                result = await result if inspect.isawaitable(result) else result
                _answer(call, question, callback.finish(result))
            except BaseException as fault:
                if question["question"] in answering:
                    queue.put_nowait(fault)

        listener = threading.Thread(target=listen, name="hive-listener", daemon=True)
        listener.start()
        message: Json = {}
        try:
            while not _is_last(message):
                received = await queue.get()
                if isinstance(received, BaseException):
                    raise received
                message = received
                if "question" in message:
                    answering[message["question"]] = loop.create_task(answer(message))
                elif "withdrawn" in message:
                    answering.pop(message["withdrawn"]).cancel()
                elif "event" in message or _is_last(message):
                    yield message
        finally:
            call.cancel()
            while answering:
                answering.popitem()[1].cancel()
            if not _is_last(message):
                await asyncio.to_thread(listener.join, GRACE_SECONDS)

    def _read(self, text: str | None) -> dict[str, Any]:
        message: dict[str, Any] = json.loads(text or "{}")
        if self.method in ("open", "workspace", "workbench") and "result" in message:
            # At once, so that it is let go of even if the caller has been cancelled.
            message["result"] = Remote(message["result"])
        return message

    def _start(self) -> _native.Call:
        number = self.target.number if self.target else 0
        return runtime().start(number, self.method, encode(self.arguments))


def plain_and_async(
    prepare: Callable[Concatenate[S, P], Operation[T]],
) -> tuple[Callable[Concatenate[S, P], T], Callable[Concatenate[S, P], Coroutine[Any, Any, T]]]:
    """The two methods for one that prepares an operation. They have its parameters and its help."""

    def plain(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return prepare(self, *args, **kwargs).run()

    async def awaited(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await prepare(self, *args, **kwargs).arun()

    # Python names the function in the error for a wrong argument.
    prepare.__name__ = prepare.__name__.lstrip("_")
    prepare.__qualname__ = prepare.__qualname__.replace("._", ".")
    functools.update_wrapper(plain, prepare)
    functools.update_wrapper(awaited, prepare)
    return plain, awaited


def _is_last(message: Json) -> bool:
    return "warnings" in message


def _answer(call: _native.Call, question: Json, value: object) -> None:
    call.answer(question["question"], encode({"value": value}))


def _wait_for(awaitable: Awaitable[T]) -> T:
    """For an async callback in a plain call."""
    import asyncio

    async def wait() -> T:
        return await awaitable

    future = asyncio.run_coroutine_threadsafe(wait(), _loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()


@functools.cache
def _loop(_process: int) -> AbstractEventLoop:
    """One for all such callbacks, since their clients keep connections on it."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hive-callbacks", daemon=True).start()
    return loop
