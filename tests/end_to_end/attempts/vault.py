"""Serve HTTP and HTTPS on loopback to whoever has the key, and print both ports."""

import base64
import http.server
import json
import ssl
import sys
import threading
from pathlib import Path

KEY = "dummy/key+1234"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("WWW-Authenticate", 'Basic realm="vault"')
        self.send_header("X-Echo", self.headers["Authorization"] or "")
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        given = self.headers["Authorization"]
        with Path("requests.log").open("a") as log:
            print(self.headers["Host"], self.path, given, body, file=log)
        basic = "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()
        if given not in (f"Bearer {KEY}", basic) and "key=dummy%2Fkey%2B1234" not in self.path:
            self.answer(401, '"refused"')
        elif "/info/refs" in self.path:
            self.answer(200, "1" * 40 + "\trefs/heads/accepted\n", "text/plain")
        elif self.path.endswith("/HEAD"):
            self.answer(200, "ref: refs/heads/accepted\n", "text/plain")
        else:
            self.answer(200, json.dumps({"data": [{"id": "accepted"}], "echo": given}))

    do_POST = do_GET


servers = [http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem", "server.key")
servers[1].socket = context.wrap_socket(servers[1].socket, server_side=True)
for server in servers:
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(*(server.server_port for server in servers), flush=True)
sys.stdin.read()
