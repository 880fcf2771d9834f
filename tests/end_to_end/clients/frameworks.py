"""The OpenAI Agents SDK and pydantic-ai, with only the base URL and the key changed."""

import asyncio
import os
import sys

import agents
import pydantic
import pydantic_ai

os.environ.update(OPENAI_BASE_URL=f"{sys.argv[1]}/v1", OPENAI_API_KEY=sys.argv[2])
# Traces would go to OpenAI.
agents.set_tracing_disabled(True)


class Count(pydantic.BaseModel):
    sheep: int


@agents.function_tool
def weather(city: str) -> str:
    """Give the forecast."""
    return f"rain in {city}"


async def streamed(agent, items):
    result = agents.Runner.run_streamed(agent, items)
    async for _ in result.stream_events():
        pass
    return result


async def agents_sdk():
    skills = [{"type": "skill_reference", "skill_id": "demo"}]
    hosted = agents.ShellTool(environment={"type": "container_auto", "skills": skills})
    agent = agents.Agent(name="Farmer", tools=[hosted, weather])
    for run in [agents.Runner.run, streamed]:
        first = await run(
            agent, 'Count the sheep\nrun: sh count.sh\ncall: weather {"city": "Oslo"}'
        )
        assert "42" in first.final_output and "rain in Oslo" in first.final_output, first
        second = await run(
            agent, [*first.to_input_list(), {"role": "user", "content": "run: cat count.txt"}]
        )
        assert "42" in second.final_output, second

    local = agents.ShellTool(executor=lambda request: f"ran {request.data.action.commands}")
    result = await agents.Runner.run(
        agents.Agent(name="Local", tools=[local]), 'call: shell {"commands": ["ls"]}'
    )
    assert "ran ['ls']" in result.final_output, result
    result = await agents.Runner.run(
        agents.Agent(name="Typed", output_type=Count), 'say: {"sheep": 3}'
    )
    assert result.final_output == Count(sheep=3)


async def pydantic_agents():
    for model in ["openai-responses:gpt-5.6", "openai-chat:gpt-4o"]:
        agent = pydantic_ai.Agent(model, output_type=Count)
        order = 'Count the sheep in the field\ncall: count {}\ncall: final_result {"sheep": 42}'
        first = await agent.run(order)
        assert first.output == Count(sheep=42)
        async with agent.run_stream(
            'call: final_result {"sheep": 7}', message_history=first.all_messages()
        ) as second:
            assert await second.get_output() == Count(sheep=7)
        native = pydantic_ai.Agent(model, output_type=pydantic_ai.NativeOutput(Count))
        assert (await native.run('say: {"sheep": 3}')).output == Count(sheep=3)


asyncio.run(agents_sdk())
asyncio.run(pydantic_agents())
print("all well")
