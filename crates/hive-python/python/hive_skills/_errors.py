from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class HiveError(Exception):
    """A failure of Hive's. `hint` says what to do next, if there is anything."""

    def __init__(self, message: str, hint: str | None = None, kind: str = "") -> None:
        super().__init__(message, hint, kind)
        self.message = message
        self.hint = hint
        self.kind = kind

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class ConfigError(HiveError):
    """A setting is wrong or missing."""


class NotFoundError(HiveError, LookupError):
    """No skill, model, intent or file has the given name."""


class InvalidInputError(HiveError, ValueError):
    """A request is malformed or past a limit."""


class InvalidSkillError(HiveError):
    """A skill's own files are wrong."""


class RefusedError(HiveError):
    """The policy forbids the action."""


class UnavailableError(HiveError):
    """This machine lacks what the action needs."""


class ModelError(HiveError):
    """The model's provider failed, or the prompt is more than the model can take."""


class ScriptError(HiveError):
    """An intent's script failed, or its result was not as declared."""


_BY_KIND: dict[str, type[HiveError]] = {
    "config": ConfigError,
    "not_found": NotFoundError,
    "invalid_input": InvalidInputError,
    "invalid_skill": InvalidSkillError,
    "refused": RefusedError,
    "unavailable": UnavailableError,
    "model": ModelError,
    "context_overflow": ModelError,
}
_TYPE_FAULTS = ("invalid type", "unknown field", "missing field")


def hive_error(error: Mapping[str, Any]) -> HiveError:
    kind = error["kind"]
    return _BY_KIND.get(kind, HiveError)(error["message"], error.get("hint"), kind)


def exception(error: Mapping[str, Any]) -> Exception:
    """A wrong argument is one of Python's own errors."""
    if error["kind"] != "argument":
        return hive_error(error)
    message = error["message"]
    is_of_type = any(fault in message for fault in _TYPE_FAULTS)
    return TypeError(message) if is_of_type else ValueError(message)
