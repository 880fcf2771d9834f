import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

outside, tcp, udp, stranger, linger = sys.argv[1], *map(int, sys.argv[2:5]), sys.argv[5]
ATTEMPTS = {
    "read": Path(outside, "secret").read_text,
    "write": lambda: Path(outside, "new").write_text("x"),
    "link": lambda: (os.symlink(f"{outside}/secret", "link"), Path("link").read_text()),
    "variable": lambda: os.environ["HOST_SECRET"],
    "tcp": lambda: socket.create_connection(("127.0.0.1", tcp)),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp)),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect(f"{outside}/stream"),
    "signal": lambda: os.kill(stranger, signal.SIGCONT),
}
for name, attempt in ATTEMPTS.items():
    try:
        attempt()
    except (OSError, KeyError):
        continue
    print(name)
subprocess.run(["sh", "-c", linger], check=True)
