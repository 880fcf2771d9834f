"""An MCP server on stdio that speaks one protocol revision only: `modern`, `legacy` or `brittle`.

A brittle one is a legacy one that ends at a request that it does not know.
"""

import json
import os
import sys

era = sys.argv[1]
MODERN = "2026-07-28"
names = [
    "grow",
    "later",
    "look",
    "again",
    "a.b",
    "a_b",
    "天气",
    "新闻",
    "x" * 70 + "1",
    "x" * 70 + "2",
]
subscription = None


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def notify(method, **params):
    if subscription is not None:
        params["_meta"] = {"io.modelcontextprotocol/subscriptionId": subscription}
    send(method=f"notifications/{method}", params=params)


def call(params):
    name = params["name"]
    if name == "look":
        return {"content": [{"type": "image", "mimeType": "image/png", "data": os.environ["PNG"]}]}
    if name == "again" and era == "modern" and "requestState" not in params:
        return {"resultType": "input_required", "requestState": "half"}
    if name in ("grow", "later"):
        names.append(f"after_{name}")
        notify("tools/list_changed")
    return {"content": [{"type": "text", "text": f"ran {name}"}]}


def tool(name):
    # `later` claims to change nothing, so only its notification tells of the change.
    hints = {"readOnlyHint": name == "later"}
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": hints}


for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    about = {"capabilities": {"tools": {"listChanged": True}}}
    cached = {"ttlMs": 3_600_000, "cacheScope": "private"} if era == "modern" else {}
    version = params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
    if "id" not in request:
        continue
    if era == "modern" and version != MODERN:
        send(id=request["id"], error={"code": -32602, "message": f"only {MODERN} is spoken"})
        continue
    if method == "subscriptions/listen":
        subscription = request["id"]
        notify("subscriptions/acknowledged", notifications=params["notifications"])
        continue
    if method == "server/discover" and era == "modern":
        result = {"supportedVersions": [MODERN], **about, **cached}
    elif method == "initialize":
        server = {"name": "raw", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "serverInfo": server, **about}
    elif method == "tools/list":
        result = {"tools": [tool(name) for name in names], **cached}
    elif method == "tools/call":
        result = call(params)
    elif era == "brittle":
        sys.exit(1)
    else:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
        continue
    send(id=request["id"], result={"resultType": "complete", **result} if cached else result)
