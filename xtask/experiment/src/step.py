"""Every operation of the experiment, with the injector that the engine knows nothing of."""

import json
import os
import signal
import sys
import time
from itertools import accumulate, pairwise


def operate(name: str, a: list[int], b: list[int], k: int) -> list[int]:
    results = {
        "load": a,
        "keep": [x for x in a if x >= k],
        "scale": [x * k for x in a],
        "shift": [x + k for x in a],
        "halve": [(x + 1) // 2 for x in a],
        "sort": sorted(a),
        "unique": list(dict.fromkeys(a)),
        "top": sorted(a, reverse=True)[:k],
        "running": list(accumulate(a)),
        "gaps": [abs(y - x) for x, y in pairwise(a)],
        "total": [sum(a)],
        "join": a + b,
        "add": [x + y for x, y in zip(a, b, strict=False)],
    }
    return results[name]


def corrupt(fault: str, values: list[int]) -> list[int]:
    corrupted = {
        "negative": [-5, *values[1:]],
        "huge": [*values[:-1], 10**9],
        "empty": [],
        "off-by-one": [values[0] + 1, *values[1:]] if values else [],
        "row-lost": values[:-1],
        "wrong-unit": [x * 1000 for x in values],
        "sign-flipped": [-x for x in values],
        "sentinel": [*values, 999_999],
        "doubled": values + values,
        "stale": [x * 7 // 10 for x in values],
    }
    return corrupted.get(fault, values)


def misshape(fault: str, result: dict[str, object], values: list[int]) -> object:
    shapes = {
        "wrapped": {"result": result},
        "as-text": json.dumps(result),
        "in-a-list": [result],
        "text-numbers": {**result, "values": [str(x) for x in values]},
        "renamed": {key.replace("values", "items"): value for key, value in result.items()},
        "null": None,
    }
    return shapes.get(fault, result)


def disrupt(fault: str) -> None:
    if fault == "half-written":
        print('{"values": [', flush=True)
    if fault in ("sleeps", "half-written"):
        time.sleep(3600)
    elif fault == "slow":
        time.sleep(5)
    elif fault == "blocked-read":
        os.read(os.pipe()[0], 1)
    elif fault == "awaits-signal":
        signal.pause()
    elif fault == "exits":
        sys.exit("the service is down")
    elif fault == "missing-module":
        __import__("a_module_that_is_gone")
    elif fault == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "not-json":
        print("<html>502 Bad Gateway</html>")
        sys.exit(0)


def main() -> None:
    params = json.load(sys.stdin)
    skill = os.path.basename(os.path.dirname(os.path.abspath(__file__)))
    with open(f"{params['trial']}/{params['node']}.calls", "a") as calls:
        calls.write(".")
        is_first = calls.tell() == 1
    with open(f"{params['trial']}/fault") as file:
        node, fault, duration = file.read().split()
    is_hit = node == params["node"] and skill == "numbers" and (is_first or duration == "lasting")
    fault = fault if is_hit else ""

    disrupt(fault)
    values = operate(params["operation"], params["a"], params.get("b", []), params["k"])
    values = corrupt(fault, values[:3] if skill == "draft-numbers" else values)
    result: dict[str, object] = {
        "values": values,
        "smallest": min(values, default=0),
        "largest": max(values, default=0),
    }
    print(json.dumps(misshape(fault, result, values)))


main()
