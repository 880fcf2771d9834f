"""Hive in Google's Agent Development Kit.

LlmAgent(name="assistant", model=model, tools=[HiveToolset(bench)])
"""

from __future__ import annotations

from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from ._workbench import Workbench, WorkbenchTool, require_workbench


class HiveToolset(BaseToolset):
    """Puts the skills for the user's latest message in the instructions, with their tools."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = require_workbench(bench)
        self._tools: list[BaseTool] = [_Tool(tool) for tool in bench.tools]

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        return self._tools

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        content = tool_context.user_content
        parts = content.parts if content and content.parts else []
        message = "\n".join(part.text for part in parts if part.text)
        llm_request.append_instructions([await self.bench.ainstructions_for(message)])


class _Tool(BaseTool):
    def __init__(self, tool: WorkbenchTool) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self._tool = tool

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name,
            description=self.description,
            parameters_json_schema=self._tool.parameters,
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        reply = await self._tool.acall(args)
        return {"error" if reply.failed else "result": reply.text}
