"""In each framework, an agent with a scripted model totals an invoice and tries the planted file.

Each function gives the system prompt that the model got, and the results of its calls.
"""

import json

import pytest
from conftest import MESSAGE, TOTAL


async def in_deepagents(bench, calls):
    from deepagents import create_deep_agent
    from hive_skills.deepagents import HiveMiddleware, HiveSandbox
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

        def _generate(self, messages, *args, **kwargs):
            sent[:] = messages
            return super()._generate(messages, *args, **kwargs)

    sent = []
    calls[1] = ("execute", {"command": calls[1][1]["command"]})
    replies = [AIMessage("", tool_calls=[{"id": n, "name": n, "args": a}]) for n, a in calls]
    model = Model(messages=iter([*replies, "Done"] * 2))
    agent = create_deep_agent(model, backend=HiveSandbox(bench), middleware=[HiveMiddleware(bench)])
    agent.invoke({"messages": MESSAGE})
    plain = [message.text for message in sent]
    await agent.ainvoke({"messages": MESSAGE})
    assert plain == [message.text for message in sent]
    return sent[0].text, [message.text for message in sent if message.type == "tool"]


async def in_pydantic_ai(bench, calls):
    from hive_skills.pydantic_ai import HiveToolset, HiveWorkspace
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(_, info):
        sent.append(info.instructions)
        return ModelResponse([ToolCallPart(*calls.pop(0)) if calls else TextPart("Done")])

    sent = []
    agent = Agent(FunctionModel(model))
    result = await agent.run(MESSAGE, toolsets=[HiveToolset(bench)], workspace=HiveWorkspace(bench))
    parts = [part for message in result.all_messages() for part in message.parts]
    return sent[0], [part.content for part in parts if part.part_kind == "tool-return"]


async def in_openai_agents(bench, calls):
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message, function_call
    from hive_skills.openai_agents import with_skills

    steps = [[function_call(name, json.dumps(given), call_id=name)] for name, given in calls]
    model = ScriptedModel([*steps, [assistant_message("Done")]])
    agent = with_skills(Agent(name="clerk", instructions="Be exact.", model=model), bench)
    result = await Runner.run(agent, MESSAGE, run_config=RunConfig(tracing_disabled=True))
    system = model.calls[0].system_instructions
    assert system.startswith("Be exact.")
    outputs = [item.output for item in result.new_items if item.type == "tool_call_output_item"]
    return system, outputs


async def in_google_adk(bench, calls):
    from google.adk.agents import LlmAgent
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.runners import InMemoryRunner
    from google.genai import types
    from hive_skills.google_adk import HiveToolset

    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            sent.append(llm_request.config.system_instruction)
            part = types.Part(text="Done")
            if calls:
                name, given = calls.pop(0)
                part = types.Part.from_function_call(name=name, args=given)
            yield LlmResponse(content=types.Content(role="model", parts=[part]))

    sent = []
    agent = LlmAgent(name="clerk", model=Model(model="scripted"), tools=[HiveToolset(bench)])
    events = await InMemoryRunner(agent).run_debug(MESSAGE, quiet=True)
    responses = [found.response for event in events for found in event.get_function_responses()]
    return sent[0], [text for response in responses for text in response.values()]


async def in_agent_framework(bench, calls):
    import agent_framework as framework
    from hive_skills.agent_framework import HiveProvider

    class Client(framework.FunctionInvocationLayer, framework.BaseChatClient):
        async def _inner_get_response(self, *, messages, options, **_):
            sent.append(options["instructions"])
            content = "Done"
            if calls:
                name, given = calls.pop(0)
                content = framework.Content.from_function_call(name, name, arguments=given)
            return framework.ChatResponse(messages=[framework.Message("assistant", [content])])

    sent = []
    response = await framework.Agent(Client(), context_providers=[HiveProvider(bench)]).run(MESSAGE)
    contents = [content for message in response.messages for content in message.contents]
    return sent[0], [content.result for content in contents if content.type == "function_result"]


@pytest.mark.parametrize(
    "run", [in_deepagents, in_pydantic_ai, in_openai_agents, in_google_adk, in_agent_framework]
)
async def test_an_agent_gets_the_right_skill_runs_it_and_reads_nothing_outside(hive, world, run):
    look = {"skill": "invoice-total", "command": f"cat {world.planted}"}
    async with hive.aworkbench(files=world.files) as bench:
        system, (total, denied) = await run(bench, [("run_script", TOTAL), ("run_command", look)])
    assert "BODY-OF-invoice-total" in system and "BODY-OF-other" not in system
    assert total == "42"
    assert "outside its grants" in denied and "PLANTED" not in denied
