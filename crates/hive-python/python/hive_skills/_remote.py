"""The engine's threads, and the objects that live there."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import weakref
from collections.abc import Mapping, Set
from typing import Any

from . import _native

_runtime: _native.Runtime | None = None
_lock = threading.Lock()
# Whether a process that this was forked from had started the library's threads.
_is_inherited = False


def runtime() -> _native.Runtime:
    """This process's own."""
    global _runtime
    with _lock:
        if _runtime is None:
            _runtime = (_fresh_library() if _is_inherited else _native).Runtime()
        return _runtime


def _fresh_library() -> Any:
    """Another copy, since the first one's locks refer to threads that a fork leaves out."""
    import shutil
    from importlib.machinery import ExtensionFileLoader, ModuleSpec
    from importlib.util import module_from_spec

    with open(_native.__file__, "rb") as library, open(os.memfd_create("hive"), "wb") as copy:
        shutil.copyfileobj(library, copy)
        copy.flush()
        # The loader would take a path that it has seen for the library that it had there.
        path = f"/proc/{os.getpid()}/fd/{copy.fileno()}"
        loader = ExtensionFileLoader(_native.__name__, path)
        module = module_from_spec(ModuleSpec(_native.__name__, loader, origin=path))
        loader.exec_module(module)
    return module


@atexit.register
def _shut_down() -> None:
    if _runtime is not None:
        _runtime.shut_down()


def _forget() -> None:
    global _runtime, _lock, _is_inherited
    _is_inherited |= _runtime is not None and sys.platform == "linux"
    _runtime, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


class Remote:
    """An engine or a workbench, which is let go of when this is collected."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.runtime = runtime()
        weakref.finalize(self, self.runtime.release, number)

    @property
    def is_here(self) -> bool:
        """It is not, after a `fork`."""
        return self.runtime is _runtime


def encode(arguments: Mapping[str, Any]) -> str:
    """A JSON object without the arguments that are `None`. An error names its argument."""
    pairs = []
    for name, value in arguments.items():
        try:
            if value is not None:
                text = json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False)
                text.encode()
                pairs.append(f"{json.dumps(name)}:{text}")
        except TypeError as fault:
            raise TypeError(f"{name}: {fault}") from None
        except ValueError as fault:
            raise ValueError(f"{name}: {fault}") from None
    return "{" + ",".join(pairs) + "}"


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be used here")
