"""Your own functions as tools, models and approvers. The engine knows each by a number."""

from __future__ import annotations

import inspect
import itertools
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any, TypeAlias

from ._messages import Approval, Prompt, Reply, ToolReply, build, read_prompt
from ._schema import parameters_of

ModelFunction: TypeAlias = Callable[[Prompt], str | Reply | Awaitable[str | Reply]]
_numbers = itertools.count()


@dataclass(frozen=True)
class Tool:
    """A function with a name, a description or a JSON Schema other than those it has itself."""

    function: Callable[..., Any]
    name: str | None = None
    description: str | None = None
    parameters: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Model:
    """A function that answers prompts. With `vision`, their messages have images and PDFs."""

    function: ModelFunction
    vision: bool = False
    name: str = "custom:python"


@dataclass(frozen=True)
class Callback:
    start: Callable[[Any], Any]
    """Calls the function with the engine's input. The result may be awaitable."""
    finish: Callable[[Any], Any]
    """Turns the function's result into JSON."""

    def start_in_thread(self, given: Any) -> Any:
        try:
            return self.start(given)
        except StopIteration as stop:
            # A future cannot hold it, and would never be done.
            raise RuntimeError("a callback raised StopIteration") from stop


def register(settings: Mapping[str, Any], callbacks: dict[int, Callback]) -> dict[str, Any]:
    """The settings as JSON. Their functions are added to `callbacks`."""

    def number(callback: Callback) -> int:
        new = next(_numbers)
        callbacks[new] = callback
        return new

    plain = {key: value for key, value in settings.items() if value is not None}
    models = plain.pop("models", {})
    if not isinstance(models, Mapping):
        raise TypeError("models: expected a mapping from each alias to its model")
    if "model" in plain:
        models = {**models, "default": plain.pop("model")}
    if models or "models" in settings:
        plain["models"] = {}
    plain["custom_models"] = {}
    for alias, model in models.items():
        model = Model(model) if callable(model) else model
        if isinstance(model, Model):
            about = {"name": model.name, "vision": model.vision}
            plain["custom_models"][alias] = about | {"callback": number(_model(model))}
        else:
            plain["models"][alias] = model
    tools = plain.get("tools", [])
    if not isinstance(tools, list | tuple):
        raise TypeError("tools: expected a list of functions")
    tools = [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools]
    if "tools" in plain:
        plain["tools"] = [_spec(tool) | {"callback": number(_tool(tool))} for tool in tools]
    if "approver" in plain:
        plain["approver"] = number(_approver(plain["approver"]))
    return plain


def _spec(tool: Tool) -> dict[str, Any]:
    if not callable(tool.function):
        raise TypeError(f"tools: {tool.function!r} is not a function")
    name = tool.name or getattr(tool.function, "__name__", "<lambda>")
    if name == "<lambda>":
        raise TypeError("tools: a function with no name needs Tool(function, name=...)")
    try:
        parameters = tool.parameters or parameters_of(tool.function)
    except (TypeError, NameError) as fault:
        advice = "give its schema with Tool(function, parameters=...)"
        raise TypeError(f"tools: in `{name}`, {fault}; {advice}") from None
    description = tool.description or inspect.getdoc(tool.function) or name
    return {"name": name, "description": description, "parameters": parameters}


def _tool(tool: Tool) -> Callback:
    def finish(result: object) -> dict[str, Any]:
        if not isinstance(result, str | ToolReply):
            result = json.dumps(result, ensure_ascii=False, default=_as_json)
        reply = ToolReply(result) if isinstance(result, str) else result
        media = [
            {"name": item.name, "type": item.type, "tokens": 0, "data": item.base64}
            for item in reply.media
        ]
        return {"text": reply.text, "failed": reply.failed, "media": media}

    return Callback(lambda arguments: tool.function(**arguments), finish)


def _as_json(value: object) -> object:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def _model(model: Model) -> Callback:
    def finish(reply: object) -> dict[str, Any]:
        if not isinstance(reply, str | Reply):
            raise TypeError(f"model: it returned {type(reply).__name__}, and not str or Reply")
        return asdict(Reply(reply) if isinstance(reply, str) else reply)

    return Callback(lambda prompt: model.function(read_prompt(prompt)), finish)


def _approver(approver: Callable[[Approval], Any]) -> Callback:
    def finish(answer: object) -> bool:
        if not isinstance(answer, bool):
            raise TypeError(f"approver: it returned {answer!r}, and not True or False")
        return answer

    if not callable(approver):
        raise TypeError(f"approver: {approver!r} is not a function")
    return Callback(lambda approval: approver(build(Approval, approval)), finish)
