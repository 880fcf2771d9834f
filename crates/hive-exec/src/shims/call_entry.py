"""Call a function in a module: MODULE FUNCTION, with the parameters as JSON on stdin."""

import os
import sys


def main() -> None:
    path, name = sys.argv[1:3]
    # `python -c` imports from the work folder first, where an input could pose as `json`.
    sys.path[0] = os.path.dirname(path)
    import importlib.util
    import inspect
    import json

    parameters = json.load(sys.stdin)
    # What the module prints goes to stderr, so that stdout holds the result alone.
    result_stream = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)

    spec = importlib.util.spec_from_file_location("hive_entry", path)
    if spec is None or spec.loader is None:
        sys.exit(f"{path} is not a Python module")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function = getattr(module, name, None)
    if not callable(function):
        sys.exit(f"{path} has no function `{name}`")

    try:
        call = inspect.signature(function).bind(**parameters)
    except TypeError:
        call = inspect.signature(function).bind(parameters)
    result = function(*call.args, **call.kwargs)
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    with result_stream:
        json.dump(result, result_stream, ensure_ascii=False)


main()
