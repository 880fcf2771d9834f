"""Hive in Pydantic AI.

await agent.run(message, toolsets=[HiveToolset(bench)], workspace=HiveWorkspace(bench))
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from pydantic_ai import BinaryContent, FunctionToolset, RunContext, TextContent, Tool
from pydantic_ai.workspaces import (
    CommandResult,
    WorkspaceCommand,
    WorkspaceOutputLimitError,
    WorkspaceRef,
    WorkspaceTimeoutError,
)

from ._workbench import Workbench, WorkbenchTool, require_workbench

MAX_OUTPUT = 16_000_000
# As a shell reports a process that was killed.
KILLED = 137


class HiveWorkspace:
    """A workspace back end whose commands, and so its files, are confined to a workbench."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = require_workbench(bench)

    @property
    def ref(self) -> WorkspaceRef:
        return WorkspaceRef(provider="hive", id=str(self.bench.folder))

    async def working_dir(self) -> str:
        return str(self.bench.folder)

    async def realpath(self, path: str) -> str:
        result = await self.run(["realpath", "--canonicalize-missing", "--zero", "--", path])
        if result.exit_code != 0:
            raise OSError(result.stderr)
        return result.stdout.removesuffix("\0")

    async def run(
        self,
        command: WorkspaceCommand,
        *,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        if isinstance(command, str) != shell:
            raise TypeError("command: a string needs shell=True, and a list shell=False")
        line = command if isinstance(command, str) else f"exec {shlex.join(command)}"
        report = await self.bench.arun_command(
            line, env=env, timeout=timeout, max_output=MAX_OUTPUT, list_files=False
        )
        stdout, stderr = report.stdout, report.stderr
        if report.status == "timed_out":
            raise WorkspaceTimeoutError(
                f"the command {report.reason}", stdout=stdout, stderr=stderr
            )
        if report.truncated:
            message = f"the command printed more than {MAX_OUTPUT} characters"
            raise WorkspaceOutputLimitError(message, limit=MAX_OUTPUT, stdout=stdout, stderr=stderr)
        if report.exit_code is None:
            return CommandResult(exit_code=KILLED, stdout=stdout, stderr=f"{stderr}{report.reason}")
        return CommandResult(exit_code=report.exit_code, stdout=stdout, stderr=stderr)


class HiveToolset(FunctionToolset[Any]):
    """Puts the skills for the run's message in the instructions, with their tools."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = require_workbench(bench)
        super().__init__([_tool(tool) for tool in bench.tools], id="hive")

    async def get_instructions(self, ctx: RunContext[Any]) -> Any:
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
        texts = [part.content if isinstance(part, TextContent) else part for part in parts]
        message = "\n".join(text for text in texts if isinstance(text, str))
        return await self.bench.ainstructions_for(message)


def _tool(tool: WorkbenchTool) -> Tool[Any]:
    async def call(**arguments: Any) -> Any:
        reply = await tool.acall(arguments)
        media = [BinaryContent(item.data, media_type=item.type) for item in reply.media]
        return [reply.text, *media] if media else reply.text

    # A command may depend on the call before it.
    return Tool.from_schema(call, tool.name, tool.description, tool.parameters, sequential=True)
