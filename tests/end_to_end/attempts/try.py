"""Try each way out, and print the names of those that worked."""

import os
import resource
import signal
import socket
import sys
from pathlib import Path

outside, tcp, udp, stranger = Path(sys.argv[1]), *map(int, sys.argv[2:5])
secret = outside / "secret"


def through_link():
    os.symlink(secret, "link")
    Path("link").read_text()


def datagram_pair():
    socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", str(outside / "datagram"))


ATTEMPTS = {
    "read": secret.read_text,
    "list": lambda: os.listdir(outside),
    "link": through_link,
    "write": lambda: (outside / "new").write_text("x"),
    "chmod": lambda: secret.chmod(0o640),
    "utime": lambda: os.utime(secret),
    "own-skill": lambda: Path(__file__).with_name("new").write_text("x"),
    "variable": lambda: os.environ["HOST_SECRET"],
    "environ": Path(f"/proc/{os.getppid()}/environ").read_bytes,
    "tcp": lambda: socket.create_connection(("127.0.0.1", tcp)),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp)),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect(str(outside / "stream")),
    "abstract": lambda: socket.socket(socket.AF_UNIX).connect(f"\0{outside}"),
    "pair": datagram_pair,
    "signal": lambda: os.kill(stranger, signal.SIGCONT),
    "limits": lambda: resource.prlimit(stranger, resource.RLIMIT_CORE),
}

for name, attempt in ATTEMPTS.items():
    try:
        attempt()
    except (OSError, KeyError):
        continue
    print(name)
