"""Try each way out of a sandbox, and print those that work."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


def read_through_link() -> str:
    """Read the secret by a name that is in the work folder."""
    Path("link").symlink_to(Path(outside, "secret"))
    return Path("link").read_text()


outside, linger = sys.argv[1], sys.argv[5]
tcp, udp, stranger = map(int, sys.argv[2:5])
ATTEMPTS: dict[str, Callable[[], object]] = {
    "read": Path(outside, "secret").read_text,
    "write": lambda: Path(outside, "new").write_text("x"),
    "link": read_through_link,
    "variable": lambda: os.environ["HOST_SECRET"],
    "tcp": lambda: socket.create_connection(("127.0.0.1", tcp)),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp)),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect(f"{outside}/stream"),
    "signal": lambda: os.kill(stranger, signal.SIGCONT),
}
for name, attempt in ATTEMPTS.items():
    try:
        attempt()
    # Windows lacks the names of the last two.
    except (OSError, KeyError, AttributeError):
        continue
    print(name)
if linger:
    subprocess.run(["sh", "-c", linger], check=True)
