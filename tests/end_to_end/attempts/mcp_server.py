"""An MCP server on the official SDK: on stdio or, with an argument, on a free port of loopback."""

import os
import socket
import sys

import uvicorn
from mcp.extensions.skills.server import Skills
from mcp.server.mcpserver import MCPServer

skills = os.environ.get("SKILLS")
server = MCPServer("calc", extensions=[Skills(skills)] if skills else [])


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def variables() -> str:
    return " ".join(os.environ)


@server.tool()
def die(log: str) -> str:
    with open(log, "a") as file:
        file.write("called")
    os._exit(1)


if sys.argv[1:]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    config = uvicorn.Config(server.streamable_http_app(), access_log=False)
    uvicorn.Server(config).run([listener])
else:
    server.run()
