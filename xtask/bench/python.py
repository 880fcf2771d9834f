"""Times a confined command from Python beside its peers, and opening a thousand skills."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from hive_skills import Hive

ROUNDS = 200
SCRIPTS = {
    "usual.py": "import argparse, json, pathlib\nprint(json.dumps('hello'))",
    "empty.py": "",
}
PYTHON = "/usr/bin/python3"
SYSTEM = ["/usr", "/lib", "/lib64", "/bin", "/etc"]
OPEN = """
import sys, time
start = time.perf_counter()
from hive_skills import Hive
hive = Hive(skills=[sys.argv[1]], home=sys.argv[2])
assert hive.search("total this invoice")
print(time.perf_counter() - start)
"""

Run = Callable[[], bool]


def peers(script: Path) -> dict[str, Run]:
    """Each can read the system and the script, and has no network."""
    command, folder = [PYTHON, str(script)], str(script.parent)
    found: dict[str, Run] = {}
    with contextlib.suppress(ImportError):
        import nono_py

        grants = nono_py.CapabilitySet()
        for path in [*SYSTEM, folder]:
            grants.allow_path(path, nono_py.AccessMode.READ)
        grants.block_network()
        found["nono-py"] = lambda: nono_py.sandboxed_exec(grants, command, folder).exit_code == 0
    with contextlib.suppress(ImportError):
        import sandlock

        sandbox = sandlock.Sandbox(fs_readable=[*SYSTEM, folder])
        found["sandlock"] = lambda: sandbox.run(command).success
    return found


def median_times(runs: dict[str, Run]) -> dict[str, float]:
    """All take turns, so that a change in the machine's load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.perf_counter()
            assert run(), name
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(all) * 1000 for name, all in times.items()}


def time_script(hive: Hive, script: Path) -> None:
    with hive.workbench("/demo") as bench:
        medians = median_times(
            {
                "bare": lambda: (
                    not subprocess.run([PYTHON, script], capture_output=True).returncode
                ),
                "run_script": lambda: bench.run_script("demo", script.name).succeeded,
                "run_command": lambda: bench.run_command(f"python3 {script}").succeeded,
                **peers(script),
            }
        )
    bare = medians.pop("bare")
    ratios = ", ".join(f"{name} {median / bare:.2f}×" for name, median in medians.items())
    print(f"{script.name}: subprocess.run {bare:.1f} ms, {ratios}")


def main() -> None:
    # So that Hive finds the same Python.
    os.environ["PATH"] = f"{Path(PYTHON).parent}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as home:
        skill = Path(home, "demo")
        skill.mkdir()
        for name, text in {"SKILL.md": "Demo.", **SCRIPTS}.items():
            (skill / name).write_text(text)
        hive = Hive(skills=[skill], home=Path(home, "home"))
        for name in SCRIPTS:
            time_script(hive, skill / name)
        opening = [sys.executable, "-c", OPEN, sys.argv[1], f"{home}/home"]
        first, *later = [float(subprocess.check_output(opening)) * 1000 for _ in range(21)]
        median = statistics.median(later)
        print(f"Import, open and search: {median:.0f} ms, and {first:.0f} ms with no index yet")


main()
