"""Hive in LangChain's deepagents.

create_deep_agent(model, backend=HiveSandbox(bench), middleware=[HiveMiddleware(bench)])
"""

from __future__ import annotations

import base64
from collections.abc import Awaitable, Callable
from typing import Any

from deepagents.backends.protocol import (
    ExecuteResponse,
    FileDownloadResponse,
    FileOperationError,
    FileUploadResponse,
)
from deepagents.backends.sandbox import BaseSandbox
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import StructuredTool, ToolException

from ._messages import ToolReply
from ._results import ScriptReport
from ._workbench import Workbench, WorkbenchTool, require_workbench

# deepagents reads files through commands, and itself keeps long output from the model.
MAX_OUTPUT = 16_000_000
MAX_DOWNLOAD = 128_000_000
# deepagents has tools of its own for these, which use the sandbox.
COVERED_TOOLS = {"run_command", "read_file", "write_file", "edit_file"}
ERRORS: dict[int | None, FileOperationError] = {2: "file_not_found", 3: "is_directory"}


class HiveSandbox(BaseSandbox):
    """A back end whose commands and files are confined to a workbench."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = require_workbench(bench)

    @property
    def id(self) -> str:
        return f"hive:{self.bench.folder}"

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(self.bench.run_command(command, **_limits(timeout)))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(await self.bench.arun_command(command, **_limits(timeout)))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        line = '[ -d "$f" ] && exit 3; mkdir -p "${f%/*}/" && base64 -d > "$f"'
        return [
            FileUploadResponse(path, self._transfer(line, path, content)[1])
            for path, content in files
        ]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        # Root could read a file that nobody may.
        line = '[ -e "$f" ] || exit 2; [ -d "$f" ] && exit 3; '
        line += '[ "$(find -L "$f" -perm -400)" ] && base64 < "$f"'
        return [FileDownloadResponse(path, *self._transfer(line, path)) for path in paths]

    def _transfer(
        self, line: str, path: str, content: bytes = b""
    ) -> tuple[bytes | None, FileOperationError | None]:
        """Through a command, so that a path means the same as it does to `execute`."""
        if not path.startswith("/") or "\0" in path:
            return None, "invalid_path"
        report = self.bench.run_command(
            line,
            env={"f": path},
            stdin=base64.b64encode(content).decode(),
            max_output=MAX_DOWNLOAD,
            list_files=False,
        )
        if report.succeeded and not report.truncated:
            return base64.b64decode(report.stdout), None
        return None, ERRORS.get(report.exit_code, "permission_denied")


class HiveMiddleware(AgentMiddleware):
    """Puts the skills for the user's latest message in the system prompt, with their tools."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = require_workbench(bench)
        self.tools = [_tool(tool) for tool in bench.tools if tool.name not in COVERED_TOOLS]

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return handler(self._instructed(request, self.bench.instructions_for(_message(request))))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        instructions = await self.bench.ainstructions_for(_message(request))
        return await handler(self._instructed(request, instructions))

    def _instructed(self, request: ModelRequest, instructions: str) -> ModelRequest:
        blocks = request.system_message.content_blocks if request.system_message else []
        text = f"\n\nThe work folder is {self.bench.folder}.\n\n{instructions}"
        system = SystemMessage(content_blocks=[*blocks, {"type": "text", "text": text}])
        return request.override(system_message=system)


def _limits(timeout: int | None) -> dict[str, Any]:
    return {"timeout": timeout or None, "max_output": MAX_OUTPUT, "list_files": False}


def _response(report: ScriptReport) -> ExecuteResponse:
    notes = [note for note in (report.reason, *report.hints) if note and not report.succeeded]
    output = report.stdout + report.stderr + "".join(f"\nNote: {note}." for note in notes)
    exit_code = report.exit_code if report.exit_code is not None else 124
    return ExecuteResponse(output, exit_code, report.truncated)


def _message(request: ModelRequest) -> str:
    users = [message for message in request.messages if isinstance(message, HumanMessage)]
    return str(users[-1].text) if users else ""


def _tool(tool: WorkbenchTool) -> StructuredTool:
    def text(reply: ToolReply) -> str:
        if reply.failed:
            raise ToolException(reply.text)
        return reply.text

    async def call(**arguments: Any) -> str:
        return text(await tool.acall(arguments))

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.parameters,
        func=lambda **arguments: text(tool.call(arguments)),
        coroutine=call,
        handle_tool_error=True,
    )
