"""Hive in Microsoft Agent Framework.

Agent(client, context_providers=[HiveProvider(bench)])
"""

from __future__ import annotations

from typing import Any

from agent_framework import Content, ContextProvider, FunctionTool, SessionContext

from ._workbench import Workbench, WorkbenchTool, require_workbench


class HiveProvider(ContextProvider):
    """Puts the skills for the user's latest message in the instructions, with their tools."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__("hive")
        self.bench = require_workbench(bench)
        self._tools = [_tool(tool) for tool in bench.tools]

    async def before_run(self, *, context: SessionContext, **_: Any) -> None:
        texts = [message.text for message in context.input_messages if message.role == "user"]
        instructions = await self.bench.ainstructions_for(texts[-1] if texts else "")
        context.extend_instructions(self.source_id, instructions)
        context.extend_tools(self.source_id, self._tools)


def _tool(tool: WorkbenchTool) -> FunctionTool:
    async def call(**arguments: Any) -> list[Content]:
        reply = await tool.acall(arguments)
        media = [Content.from_data(item.data, item.type) for item in reply.media]
        return [Content.from_text(reply.text), *media]

    return FunctionTool(
        name=tool.name, description=tool.description, func=call, input_model=tool.parameters
    )
