"""A model that calls `draw` once, and then streams half of its answer and waits."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import MARKUP


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.may_finish = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        if any(message["role"] == "tool" for message in request["messages"]):
            self.say({"content": "There are "})
            self.server.may_finish.wait(30)
            self.say({"content": f"42. {MARKUP}"})
        else:
            function = {"name": "draw", "arguments": "{}"}
            call = {"index": 0, "id": "1", "type": "function", "function": function}
            self.say({"tool_calls": [call]})
        self.wfile.write(b"data: [DONE]\n\n")

    def say(self, delta):
        self.wfile.write(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode())
