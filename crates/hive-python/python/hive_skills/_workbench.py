from __future__ import annotations

import base64
import json
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ._callbacks import Callback
from ._errors import RefusedError, ScriptError
from ._messages import Json, ToolReply, build, read_media
from ._operation import Operation, plain_and_async
from ._remote import Remote
from ._results import ScriptReport, read_paths, read_report
from ._settings import StrPath

T = TypeVar("T")


class Workbench:
    """The skills that are active for one conversation, with their tools and their sandbox.

    Use it in a `with` block, or close it. Two users should never share one.
    """

    def __init__(self, remote: Remote, callbacks: Mapping[int, Callback], message: str) -> None:
        self._remote = remote
        self._callbacks = callbacks
        self._routed = (message, self.instructions)
        self._files: list[Path] | None = None
        self._folder: Path | None = None

    @property
    def instructions(self) -> str:
        """What to add to your system prompt: the active skills, the user's files, a shortlist."""
        return str(self._describe()["instructions"])

    @property
    def tools(self) -> list[WorkbenchTool]:
        """The tools that go with the instructions. The list never changes."""
        return [build(WorkbenchTool, spec, bench=self) for spec in self._describe()["tools"]]

    @property
    def activated(self) -> list[str]:
        """The active skills, oldest first."""
        return list(self._describe()["activated"])

    @property
    def state(self) -> dict[str, Any]:
        """JSON to store, and to give as `history` later.

        It keeps the work folder if this workbench had a `history` too, which may be `{}`.
        """
        return dict(self._describe()["state"])

    @property
    def folder(self) -> Path:
        """The work folder, in which every command starts."""
        if self._folder is None:
            self._folder = self._operation("folder", Path).run()
        return self._folder

    @property
    def files(self) -> list[Path]:
        """The files that were made or changed. They are known once it is closed."""
        if self._files is None:
            raise RefusedError("the workbench is still open", "close it first", "refused")
        return self._files

    def _route(self, message: str, *, files: Sequence[StrPath] = ()) -> Operation[str]:
        """Routes the user's next message, with its files, and gives the new instructions."""

        def read(instructions: str) -> str:
            self._routed = (message, instructions)
            return instructions

        return self._operation("route", read, message=message, files=files)

    route, aroute = plain_and_async(_route)

    def instructions_for(self, message: str) -> str:
        """Routes a message unless it was the last, so that each step of a turn has one prompt."""
        last, instructions = self._routed
        return instructions if message in ("", last) else self.route(message)

    async def ainstructions_for(self, message: str) -> str:
        last, instructions = self._routed
        return instructions if message in ("", last) else await self.aroute(message)

    def _call(self, name: str, arguments: Mapping[str, Any] | str) -> Operation[ToolReply]:
        """Runs a model's call of one of the tools. The arguments may be JSON text.

        What the model could mend is a reply that has `failed`, and no exception.
        """
        if isinstance(arguments, str):
            arguments = _parsed(arguments)
        return self._operation("call", _read_reply, name=name, arguments=arguments)

    call, acall = plain_and_async(_call)

    def _run_command(
        self,
        command: str,
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        max_output: int | None = None,
        list_files: bool = True,
    ) -> Operation[ScriptReport]:
        """Runs a shell line, confined, with the files and the grants of the active skills.

        `timeout` can only lower `scripts.timeout`. `max_output` is in characters.
        """
        limits = {"timeout": timeout, "max_output": max_output, "list_files": list_files}
        return self._operation(
            "run_command", read_report, command=command, stdin=stdin, env=env, **limits
        )

    run_command, arun_command = plain_and_async(_run_command)

    def _run_script(
        self, skill: str, script: str, args: Sequence[StrPath] = ()
    ) -> Operation[ScriptReport]:
        """Runs one of a skill's scripts, confined. The arguments pass through no shell."""
        return self._operation("run_script", read_report, skill=skill, script=script, args=args)

    run_script, arun_script = plain_and_async(_run_script)

    def _run_intent(
        self, skill: str, intent: str, params: Mapping[str, Any] | None = None
    ) -> Operation[Any]:
        """Calls a skill's intent, confined, and gives its value or raises `ScriptError`."""
        given = {} if params is None else params
        return self._operation("run_intent", _read_value, skill=skill, intent=intent, params=given)

    run_intent, arun_intent = plain_and_async(_run_intent)

    def _read_file(self, path: StrPath) -> Operation[bytes]:
        """The bytes of a file in the work folder, up to 64 MiB."""
        return self._operation("read_file", base64.b64decode, path=path)

    read_file, aread_file = plain_and_async(_read_file)

    def _write_file(self, path: StrPath, content: bytes | str) -> Operation[None]:
        """Writes a file in the work folder, whole or not at all."""
        if not isinstance(content, str | bytes | bytearray):
            raise TypeError(f"content: expected bytes or str, and not {type(content).__name__}")
        encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
        return self._operation("write_file", lambda _: None, path=path, content=encoded.decode())

    write_file, awrite_file = plain_and_async(_write_file)

    def _close(self) -> Operation[list[Path]]:
        """Ends its scripts, and gives the files that were made or changed."""

        def read(paths: list[str]) -> list[Path]:
            self._files = self._files or read_paths(paths)
            return self._files

        return self._operation("close", read)

    close, aclose = plain_and_async(_close)

    def __enter__(self) -> Workbench:
        return self

    def __exit__(self, *_: object) -> None:
        if self._remote.is_here:
            self.close()

    async def __aenter__(self) -> Workbench:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._remote.is_here:
            await self.aclose()

    def _operation(self, method: str, read: Callable[[Any], T], /, **given: Any) -> Operation[T]:
        return Operation(self._here(), method, given, read, self._callbacks)

    def _describe(self) -> Json:
        remote = self._here()
        description: Json | None = json.loads(remote.runtime.describe(remote.number))
        if description is None:
            raise RefusedError("the workbench is closed", None, "refused")
        return description

    def _here(self) -> Remote:
        if not self._remote.is_here:
            hint = "open one of this process's own"
            raise RefusedError("the workbench belongs to the parent process", hint, "refused")
        return self._remote


@dataclass(frozen=True)
class WorkbenchTool:
    """One of a workbench's tools. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]
    bench: Workbench = field(repr=False)

    def call(self, arguments: Mapping[str, Any] | str) -> ToolReply:
        return self.bench.call(self.name, arguments)

    async def acall(self, arguments: Mapping[str, Any] | str) -> ToolReply:
        return await self.bench.acall(self.name, arguments)


class Opening:
    """A workbench to `await`, or to use with `async with`."""

    def __init__(self, start: Callable[[], Coroutine[Any, Any, Workbench]]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, Workbench]:
        return self._start().__await__()

    async def __aenter__(self) -> Workbench:
        self._bench = await self._start()
        return self._bench

    async def __aexit__(self, *_: object) -> None:
        await self._bench.__aexit__()


def require_workbench(bench: object) -> Workbench:
    """For the adapters. An engine would give all of a server's users one work folder."""
    if not isinstance(bench, Workbench):
        raise TypeError("bench: expected a Workbench; open one with hive.workbench()")
    return bench


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        # The tool then tells the model.
        return arguments


def _read_reply(given: Json) -> ToolReply:
    return build(ToolReply, given, media=read_media(given))


def _read_value(given: Json) -> Any:
    if "failure" in given:
        raise ScriptError(given["failure"], None, "script")
    return given["value"]
