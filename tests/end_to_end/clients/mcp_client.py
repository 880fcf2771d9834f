import asyncio
import hashlib
import os
import sys
from typing import Any

import httpx2
from agent_framework import MCPSkillsSource, SkillsSourceContext
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Request
from pydantic import TypeAdapter

URL, ADMIN, READER, HIVE = sys.argv[1:]

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


async def call(client, name, fails=False, **arguments):
    result = await client.call_tool(name, arguments)
    assert bool(result.is_error) == fails, (name, result)
    return result.content[0].text


async def use(client):
    assert len((await client.list_tools()).tools) == 10
    assert "demo" in await call(client, "search_skills", query="count sheep")
    assert "BODY-OF-demo" in await call(client, "activate_skill", skill="demo")
    assert await call(client, "read_resource", skill="demo", path="notes/羊 1.md") == "Baa."
    assert "42" in await call(client, "run_script", skill="demo", script="count.sh")
    assert await call(client, "run_intent", skill="demo", intent="count") == "42"
    assert await call(client, "read_file", path="count.txt") == "42\n"
    await call(client, "write_file", path="in/a.txt", content="羊")
    assert "羊" in await call(client, "run_command", skill="demo", command="cat in/a.txt")
    await call(client, "run_command", skill="demo", command=f"echo {PIXEL} | base64 -d > a.png")
    image = (await client.call_tool("read_file", {"path": "a.png"})).content[1]
    assert (image.type, image.mime_type, image.data) == ("image", "image/png", PIXEL), image
    assert "hive://work/a.png" in [str(it.uri) for it in (await client.list_resources()).resources]
    assert (await client.read_resource("hive://work/a.png")).contents[0].blob == PIXEL
    assert "demo" in [it.name for it in (await client.list_prompts()).prompts]
    prompt = await client.get_prompt("demo", {"arguments": "three sheep"})
    body, arguments = [it.content.text for it in prompt.messages]
    assert "BODY-OF-demo" in body and arguments == "three sheep"
    database = os.path.join(os.environ["HIVE_HOME"], "server/server.sqlite")
    assert os.path.exists(database)
    await call(client, "run_command", True, skill="demo", command=f"ls {database}")
    await call(client, "read_file", True, path="../../../server.sqlite")
    await call(client, "read_resource", True, skill="demo", path="../html/SKILL.md")
    assert "did you mean" in await call(client, "activate_skill", True, skill="dmeo")

    request = Request[dict[str, Any], str](method="skills/list", params={})
    skills = (await client.session.send_request(request, TypeAdapter(dict[str, Any])))["skills"]
    assert [it["frontmatter"]["name"] for it in skills] == ["demo", "html"], skills
    assert len(skills[0]["resources"]) == 4
    for file in skills[0]["resources"]:
        text = (await client.read_resource(file["uri"])).contents[0].text
        assert file["digest"] == f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def over_http(token):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"})
    return streamable_http_client(f"{URL}/mcp", http_client=http)


async def main():
    args = ["mcp", "--skills", "skills"]
    program = StdioServerParameters(command=HIVE, args=args, env=dict(os.environ))
    for mode in ("auto", "legacy"):
        for server in (program, over_http(ADMIN)):
            async with Client(server, mode=mode) as client:
                await use(client)
    async with Client(program) as client:
        assert await call(client, "read_file", path="in/a.txt") == "羊"
        agent = SkillsSourceContext(agent=None)
        found = await MCPSkillsSource(client=client).get_skills(agent)
        assert [it.frontmatter.name for it in found] == ["demo", "html"]
        assert "BODY-OF-demo" in await found[0].get_content()
    async with Client(over_http(READER)) as client:
        await call(client, "activate_skill", skill="demo")
        assert "`run`" in await call(client, "run_script", True, skill="demo", script="count.sh")
    print("all well")


asyncio.run(main())
