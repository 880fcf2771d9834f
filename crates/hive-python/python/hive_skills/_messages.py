"""What passes between Hive and your own tools, models and approvers."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

T = TypeVar("T")
Json = Mapping[str, Any]


def build(kind: type[T], given: Json, **converted: object) -> T:
    """A dataclass from the engine's JSON, which may have more keys."""
    names = vars(kind)["__dataclass_fields__"]
    return kind(**{key: value for key, value in {**given, **converted}.items() if key in names})


@dataclass(frozen=True)
class Media:
    """An image or a PDF for a model to look at."""

    name: str
    data: bytes = field(repr=False)
    type: str = "application/octet-stream"

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool. Hive gives it an `id` if it has none."""

    name: str
    arguments: Any = field(default_factory=dict)
    id: str = ""


@dataclass(frozen=True)
class ToolReply:
    """What a tool tells the model. One that has `failed` lets the model try again."""

    text: str
    failed: bool = False
    media: Sequence[Media] = ()


@dataclass(frozen=True)
class Usage:
    """Tokens spent. `prompt_tokens` includes the cached ones."""

    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True)
class Reply:
    """A model's turn. `provider_state` is any JSON, and comes back in later prompts."""

    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    usage: Usage = Usage()
    cut_short: bool = False
    provider_state: Any = None


@dataclass(frozen=True)
class Message:
    """One turn of a conversation. A tool's message has the `call` that it answers."""

    role: Literal["user", "assistant", "tool"]
    text: str
    media: list[Media]
    tool_calls: list[ToolCall]
    call: ToolCall | None = None
    failed: bool = False
    provider_state: Any = None


@dataclass(frozen=True)
class Prompt:
    """All that a model is sent. Each tool has a `name`, a `description` and `parameters`."""

    system: str
    messages: list[Message]
    tools: list[dict[str, Any]]
    max_tokens: int | None
    temperature: float | None
    reasoning_effort: str | None


@dataclass(frozen=True)
class Approval:
    """A script that waits for a yes or a no. `grants` has lines such as `read /data`."""

    skill: str
    command: list[str]
    stdin: str
    level: str
    grants: list[str]


def read_media(given: Json) -> list[Media]:
    items = given.get("media", ())
    return [build(Media, item, data=base64.b64decode(item["data"])) for item in items]


def read_prompt(given: Json) -> Prompt:
    messages = [
        build(
            Message,
            message,
            media=read_media(message),
            tool_calls=[build(ToolCall, call) for call in message["tool_calls"]],
            call=build(ToolCall, message["call"]) if "call" in message else None,
        )
        for message in given["messages"]
    ]
    return build(Prompt, given, messages=messages)
