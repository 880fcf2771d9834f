"""The `hive` program."""

import signal
import sys
from pathlib import Path

from . import _native


def main() -> None:
    # The program handles Ctrl-C itself, and Python's handler would add a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    program = sys.argv[0] if Path(sys.argv[0]).stem == "hive" else "hive"
    sys.exit(_native.main([program, *sys.argv[1:]]))


if __name__ == "__main__":
    main()
