"""Serve the functions of the module in the first argument.

Each line of stdin is a JSON list of a name and the parameters. The answer is a line of JSON,
or an empty line if the function failed.
"""

import os
import sys

# `python -c` imports from the work folder first, where an input could pose as `json`.
sys.path[0] = os.path.dirname(sys.argv[1])

from collections.abc import Callable  # noqa: E402


def call(function: "Callable[..., object]", parameters: "dict[str, object]") -> object:
    import inspect

    try:
        bound = inspect.signature(function).bind(**parameters)
    except TypeError:
        bound = inspect.signature(function).bind(parameters)
    result = function(*bound.args, **bound.kwargs)
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return result


def main() -> None:
    path = sys.argv[1]
    import importlib.util
    import json
    import traceback

    # The module reads nothing and prints to stderr, so that it cannot disturb the exchange.
    questions = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    spec = importlib.util.spec_from_file_location("hive_entry", path)
    if spec is None or spec.loader is None:
        sys.exit(f"{path} is not a Python module")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    for question in questions:
        name, parameters = json.loads(question)
        function = getattr(module, name, None)
        answer = ""
        if callable(function):
            try:
                answer = json.dumps(call(function, parameters), ensure_ascii=False)
            except Exception:
                traceback.print_exc()
        else:
            print(f"{path} has no function `{name}`", file=sys.stderr)
        print(answer, file=answers, flush=True)


main()
