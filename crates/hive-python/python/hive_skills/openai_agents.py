"""Hive in the OpenAI Agents SDK.

await Runner.run(with_skills(agent, bench), message)
"""

from __future__ import annotations

from typing import Any, TypeVar

from agents import (
    Agent,
    FunctionTool,
    RunContextWrapper,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
)

from ._messages import Media
from ._workbench import Workbench, WorkbenchTool, require_workbench

T = TypeVar("T")


def with_skills(agent: Agent[T], bench: Workbench) -> Agent[T]:
    """A copy of the agent, with the skills for the user's latest message and their tools."""

    async def instructions(context: RunContextWrapper[T], _: Agent[T]) -> str:
        own = await agent.get_system_prompt(context)
        skills = await bench.ainstructions_for(_message(context.turn_input))
        return f"{own}\n\n{skills}" if own else skills

    tools = [_tool(tool) for tool in require_workbench(bench).tools]
    return agent.clone(instructions=instructions, tools=[*agent.tools, *tools])


def _message(items: list[Any]) -> str:
    contents = [item["content"] for item in items if item.get("role") == "user"]
    content = contents[-1] if contents else ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def _tool(tool: WorkbenchTool) -> FunctionTool:
    async def call(_: object, arguments: str) -> Any:
        reply = await tool.acall(arguments)
        media = [_media(item) for item in reply.media]
        return [ToolOutputText(text=reply.text), *media] if media else reply.text

    # A strict schema has no optional parameters.
    return FunctionTool(
        tool.name, tool.description, tool.parameters, call, strict_json_schema=False
    )


def _media(item: Media) -> ToolOutputImage | ToolOutputFileContent:
    url = f"data:{item.type};base64,{item.base64}"
    if item.type.startswith("image/"):
        return ToolOutputImage(image_url=url)
    return ToolOutputFileContent(file_data=url, filename=item.name)
