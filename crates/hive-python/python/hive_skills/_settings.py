"""The keyword arguments of an engine and of a request. The engine itself checks their values."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from ._callbacks import Model, ModelFunction, Tool
from ._messages import Approval

T = TypeVar("T")
StrPath: TypeAlias = str | PathLike[str]
AnyModel: TypeAlias = str | Mapping[str, Any] | ModelFunction | Model
BySkill: TypeAlias = Sequence[T] | Mapping[str, Sequence[T]]


class Scripts(TypedDict, total=False):
    enabled: bool
    level: Literal["basic", "strict", "sandbox"]
    backend: Literal["bubblewrap", "gvisor", "docker", "podman"]
    image: str
    allowed_runtimes: Sequence[str]
    timeout: float
    cpu_time: float
    memory: int
    disk: int
    max_processes: int
    max_file_size: int
    max_output: int
    require_approval: bool
    preflight: bool
    commands: bool
    install: Literal["never", "prebuilt", "any"]
    install_timeout: float
    packages: Mapping[str, Sequence[str]]
    allow_read: BySkill[StrPath]
    allow_write: BySkill[StrPath]
    allow_env: BySkill[str]
    allow_net: bool | Mapping[str, bool]
    allow_hosts: BySkill[str]
    secrets: BySkill[str]


class Loading(TypedDict, total=False):
    strategy: Literal["progressive", "eager", "lazy"]
    matcher: Literal["bm25", "keyword"]
    embedder: str | Mapping[str, Any]
    store_index: bool
    reload_every: float
    max_activated_skills: int
    activated_tokens: int
    cache_size: int
    shortlist_skills: int
    shortlist_tokens: int


class Admission(TypedDict, total=False):
    trusted_keys: Sequence[StrPath]
    require_signature: bool
    rules: Sequence[Mapping[str, Any]]


class Settings(TypedDict, total=False):
    """The keys of hive.yaml, after those that only a program has. Times are in seconds."""

    model: AnyModel
    """Short for `models={"default": ...}`."""
    tools: Sequence[Callable[..., Any] | Tool]
    """Your own functions, for Hive's model to call. They run unconfined."""
    approver: Callable[[Approval], bool | Awaitable[bool]]
    """Asked before each script that needs approval, and each package that no skill names."""
    config: StrPath
    """A hive.yaml, over which the other keys go."""
    project: StrPath
    """The folder whose `.agents/skills` and `hive.lock` hold the installed skills."""
    home: StrPath
    """The folder for caches and runs, in place of `HIVE_HOME`."""
    bundled_skills: bool
    only_skills: Sequence[str]

    version: int
    skills: Sequence[StrPath]
    models: Mapping[str, AnyModel]
    scripts: Scripts
    loading: Loading
    admission: Admission
    mcp: Mapping[str, Mapping[str, Any]]
    workspaces: Mapping[str, Mapping[str, Any]]
    system_prompt: str
    model_timeout: float
    model_retries: int
    model_concurrency: int
    max_steps: int
    max_call_depth: int
    max_skill_calls: int
    max_parallel_calls: int
    context_tokens: int
    max_run_tokens: int
    run_timeout: float
    retention: str
    registries: Sequence[StrPath]
    follow: str
    store: str
    temporal: str
    github: str | Literal[False]


class Request(TypedDict, total=False):
    """What goes with a message."""

    files: Sequence[StrPath]
    """Copied into the work folder."""
    workdir: StrPath
    """Used in place of a new work folder."""
    skills: Sequence[str]
    """Activated in place of those that routing would pick."""
    only_skills: Sequence[str]
    history: Mapping[str, Any]
    """That of an earlier outcome or workbench, or `{}` to start a conversation."""
    intent: str
    params: Mapping[str, Any]
    files_from: StrPath
    model: str
    """An alias among the engine's `models`."""
    api_key: str
    base_url: str
    system_prompt: str
    output_schema: Mapping[str, Any]
    max_tokens: int
    temperature: float
    reasoning_effort: str
    context_tokens: int
    run_timeout: float
    max_run_tokens: int
    client_tools: Sequence[Mapping[str, Any]]
    continued: Sequence[Mapping[str, Any]]
    client_driven: bool
