"""What Hive's calls give back."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ._errors import HiveError, hive_error
from ._messages import Json, ToolCall, Usage, build


@dataclass(frozen=True)
class ToolUse:
    """A call of a tool, and what came of it."""

    name: str
    arguments: Any
    result: str
    failed: bool


@dataclass(frozen=True)
class Outcome:
    """What a run came to. If it is not `is_answered`, `ending` and `text` say why."""

    text: str
    mode: Literal["model", "direct"]
    ending: str
    activated: list[str]
    tool_calls: list[ToolUse]
    files: list[Path]
    usage: Usage
    warnings: list[str]
    pending_calls: list[ToolCall]
    history: dict[str, Any] | None = field(repr=False)
    value: Any = None
    """An intent's result, or the answer that was held to `output_schema`."""

    @property
    def is_answered(self) -> bool:
        return self.ending == "answered"


@dataclass(frozen=True)
class Event:
    """Something that happened in a run, such as `text`, `tool_started` or `script_output`.

    The last is `finished`, which has the `outcome`. `data` has all the fields of its kind.
    """

    kind: str
    data: dict[str, Any]
    outcome: Outcome | None = None

    @property
    def text(self) -> str:
        """The new part of the model's answer. It is empty for every other kind."""
        return str(self.data["text"]) if self.kind == "text" else ""


@dataclass(frozen=True)
class ScriptReport:
    """What came of a script or a command. One that fails is a report, and no exception."""

    status: Literal["exited", "timed_out", "killed"]
    exit_code: int | None
    stdout: str
    stderr: str
    truncated: bool
    reason: str | None
    """Why it was ended, if it did not exit."""
    hints: list[str]
    """Which grant or limit may have been in its way."""
    files: list[Path]
    protections: list[str]
    text: str = field(repr=False)
    """The whole report, as a model gets it."""

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    version: str | None
    folder: Path
    intents: list[str]


@dataclass(frozen=True)
class Match:
    """A skill for a query. Routing activates a `sure` one, and lists a `likely` one."""

    skill: Skill
    score: float
    confidence: Literal["sure", "likely", "faint"]


@dataclass(frozen=True)
class Finding:
    file: str
    line: int
    rule: str
    severity: str
    confidence: str
    message: str
    excerpt: str


@dataclass(frozen=True)
class Judgement:
    """What admission makes of a skill's content. A scan's has the skill's `path`."""

    verdict: Literal["allow", "quarantine", "deny"]
    digest: str
    trust: str
    findings: list[Finding]
    path: Path | None


@dataclass(frozen=True)
class Change:
    """What an install did with one skill. For one that is `held`, `refusal` says why."""

    name: str
    version: str | None
    action: Literal["installed", "updated", "unchanged", "removed", "held"]
    source: str | None
    digest: str | None
    path: Path | None
    new_permissions: list[str]
    judgement: Judgement | None
    refusal: HiveError | None


@dataclass(frozen=True)
class PlanReport:
    """A run of a plan. Its lists have the same keys as in `hive flow run --json`."""

    id: str
    status: str
    error: str | None
    outputs: dict[str, Any]
    folder: Path
    files: list[Path]
    root_causes: list[dict[str, Any]]
    repairs: list[dict[str, Any]]
    escalations: list[dict[str, Any]]
    steps: list[dict[str, Any]] = field(repr=False)
    markdown: str = field(repr=False)


def read_paths(paths: list[str]) -> list[Path]:
    return [Path(path) for path in paths]


def read_outcome(given: Json) -> Outcome:
    return build(
        Outcome,
        given,
        tool_calls=[build(ToolUse, use) for use in given["tool_calls"]],
        pending_calls=[build(ToolCall, call) for call in given["pending_calls"]],
        files=read_paths(given["files"]),
        usage=build(Usage, given["usage"]),
    )


def read_report(given: Json) -> ScriptReport:
    return build(ScriptReport, given, files=read_paths(given["files"]))


def read_skill(given: Json) -> Skill:
    return build(Skill, given, folder=Path(given["folder"]))


def read_matches(given: list[Json]) -> list[Match]:
    return [build(Match, found, skill=read_skill(found["skill"])) for found in given]


def read_judgement(given: Json) -> Judgement:
    findings = [build(Finding, finding) for finding in given["findings"]]
    return build(Judgement, given, findings=findings, path=_path(given))


def read_changes(given: list[Json]) -> list[Change]:
    return [
        build(
            Change,
            change,
            path=_path(change),
            judgement=change["judgement"] and read_judgement(change["judgement"]),
            refusal=change["refusal"] and hive_error(change["refusal"]),
        )
        for change in given
    ]


def read_plan_report(given: Json) -> PlanReport:
    return build(PlanReport, given, folder=Path(given["folder"]), files=read_paths(given["files"]))


def _path(given: Json) -> Path | None:
    return Path(given["path"]) if given.get("path") else None
