from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Callable, Generator, Mapping, Sequence
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Any, TypeVar

from . import _results as results
from ._callbacks import Callback, register
from ._conversation import Conversation
from ._messages import Json
from ._operation import Operation, plain_and_async
from ._remote import Remote
from ._results import Change, Event, Judgement, Match, Outcome, PlanReport, Skill
from ._settings import Request, Settings, StrPath
from ._workbench import Opening, Workbench

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


class Hive:
    """The engine. It takes the keys of hive.yaml, and can serve many threads and tasks at once.

    Scripts are on, and confined. With no word of where the skills are, it has those that the
    `hive` program would find. After a `fork`, it opens itself anew in the child.
    """

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._configure(None, settings)._open().run()

    @classmethod
    async def aopen(cls, **settings: Unpack[Settings]) -> Hive:
        """The same as `Hive(...)`, for asyncio."""
        return await cls.__new__(cls)._configure(None, settings)._open().arun()

    def _workspace(self, name: str, **settings: Unpack[Settings]) -> Operation[Hive]:
        """An engine for one tenant: this one's skills and settings, with its own on top."""
        return Hive.__new__(Hive)._configure(self, {**settings, "name": name})._open()

    workspace, aworkspace = plain_and_async(_workspace)

    def _run(self, message: str = "", **request: Unpack[Request]) -> Operation[Outcome]:
        """Answers a request: with the model if there is one, and otherwise with the best intent."""
        return self._operation("run", results.read_outcome, message=message, **request)

    run, arun = plain_and_async(_run)

    def stream(self, message: str = "", **request: Unpack[Request]) -> Generator[Event, None, None]:
        """The same run, event by event. Closing the generator ends it."""
        run = self._operation("stream", results.read_outcome, message=message, **request)
        with closing(run.messages()) as messages:
            for received in messages:
                yield _event(run, received)

    async def astream(
        self, message: str = "", **request: Unpack[Request]
    ) -> AsyncGenerator[Event, None]:
        run = self._operation("stream", results.read_outcome, message=message, **request)
        async with aclosing(run.amessages()) as messages:
            async for received in messages:
                yield _event(run, received)

    def conversation(self, history: Mapping[str, Any] | None = None) -> Conversation:
        """Starts a conversation, or goes on with one that was stored."""
        return Conversation(self, history)

    def workbench(self, message: str = "", **request: Unpack[Request]) -> Workbench:
        """Routes a request and opens a sandbox for it, for a loop of your own. It asks no model."""
        return self._workbench(message, request).run()

    def aworkbench(self, message: str = "", **request: Unpack[Request]) -> Opening:
        return Opening(self._workbench(message, request).arun)

    def _search(self, query: str, limit: int = 5) -> Operation[list[Match]]:
        """The best skills for a query, best first."""
        return self._operation("search", results.read_matches, query=query, limit=limit)

    search, asearch = plain_and_async(_search)

    def _skills(self) -> Operation[list[Skill]]:
        """All the skills that can be used."""
        return self._operation("skills", lambda all: [results.read_skill(one) for one in all])

    skills, askills = plain_and_async(_skills)

    def _reload(self) -> Operation[None]:
        """Looks for added, edited and removed skills."""
        return self._operation("reload", _nothing)

    reload, areload = plain_and_async(_reload)

    def _prepare(self, name: str) -> Operation[None]:
        """Installs a skill's packages now, so that its first script need not wait for them."""
        return self._operation("prepare", _nothing, name=name)

    prepare, aprepare = plain_and_async(_prepare)

    def _scan(self, *paths: StrPath) -> Operation[list[Judgement]]:
        """Judges each skill in these folders or archives, as one from outside."""
        read = results.read_judgement
        return self._operation("scan", lambda all: [read(one) for one in all], paths=paths)

    scan, ascan = plain_and_async(_scan)

    def _install(
        self, source: StrPath, names: Sequence[str] = (), *, force: bool = False
    ) -> Operation[list[Change]]:
        """Scans and installs a source's skills. One that is not allowed is `held`."""
        read = results.read_changes
        return self._operation("install", read, source=source, names=names, force=force)

    install, ainstall = plain_and_async(_install)

    def _update(self, *names: str, accept_permissions: bool = False) -> Operation[list[Change]]:
        """Takes the newest content of these installed skills, or with none of all."""
        read = results.read_changes
        return self._operation("update", read, names=names, accept_permissions=accept_permissions)

    update, aupdate = plain_and_async(_update)

    def _remove(self, *names: str, force: bool = False) -> Operation[list[Change]]:
        """Removes installed skills."""
        return self._operation("remove", results.read_changes, names=names, force=force)

    remove, aremove = plain_and_async(_remove)

    def _install_locked(self) -> Operation[list[Change]]:
        """Installs exactly what hive.lock lists, as `hive sync` does."""
        return self._operation("sync", results.read_changes)

    install_locked, ainstall_locked = plain_and_async(_install_locked)

    def _approve(self, name: str, digest: str) -> Operation[list[Change]]:
        """Lifts the verdict on exactly this content, and finishes an install that it held back."""
        return self._operation("approve", results.read_changes, name=name, digest=digest)

    approve, aapprove = plain_and_async(_approve)

    def _write_plan(self, message: str, **request: Unpack[Request]) -> Operation[dict[str, Any]]:
        """Has the model write a plan, and does not run it."""
        return self._operation("write_plan", dict, message=message, **request)

    write_plan, awrite_plan = plain_and_async(_write_plan)

    def _check_plan(
        self, plan: Json | StrPath, *, files: Sequence[StrPath] = (), workdir: StrPath | None = None
    ) -> Operation[list[str]]:
        """Refuses a plan that could not run here, and gives its warnings."""
        return self._operation("check_plan", list, plan=plan, files=files, workdir=workdir)

    check_plan, acheck_plan = plain_and_async(_check_plan)

    def _run_plan(
        self,
        plan: Json | StrPath,
        *,
        files: Sequence[StrPath] = (),
        workdir: StrPath | None = None,
        id: str | None = None,
    ) -> Operation[PlanReport]:
        """Runs a plan, or the one in a file. A step that fails is in the report."""
        read = results.read_plan_report
        return self._operation("run_plan", read, plan=plan, files=files, workdir=workdir, id=id)

    run_plan, arun_plan = plain_and_async(_run_plan)

    def _resume_plan(self, id: str, *, approved: Sequence[str] = ()) -> Operation[PlanReport]:
        """Goes on with a run. A step that may have had its effect runs again only if `approved`."""
        return self._operation("resume_plan", results.read_plan_report, id=id, approved=approved)

    resume_plan, aresume_plan = plain_and_async(_resume_plan)

    def _plan_report(self, id: str) -> Operation[PlanReport]:
        """All that is known of a run so far."""
        return self._operation("plan_report", results.read_plan_report, id=id)

    plan_report, aplan_report = plain_and_async(_plan_report)

    def _close(self) -> Operation[None]:
        """Ends the connections to MCP servers. A later run connects again."""
        return self._operation("close", _nothing)

    close, aclose = plain_and_async(_close)

    def __enter__(self) -> Hive:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Hive:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _configure(self, parent: Hive | None, settings: Json) -> Hive:
        for key in settings.keys() - Settings.__optional_keys__ - ({"name"} if parent else set()):
            raise TypeError(_unknown_setting(key))
        self._parent = parent
        self._callbacks: dict[int, Callback] = dict(parent._callbacks) if parent else {}
        self._settings = register(settings, self._callbacks) | {"folder": os.getcwd()}
        return self

    def _open(self) -> Operation[Hive]:
        def read(remote: Remote) -> Hive:
            self._remote = remote
            return self

        if self._parent:
            return self._parent._operation("workspace", read, **self._settings)
        return Operation(None, "open", self._settings, read, self._callbacks)

    def _workbench(self, message: str, request: Request) -> Operation[Workbench]:
        def read(remote: Remote) -> Workbench:
            return Workbench(remote, self._callbacks, message)

        return self._operation("workbench", read, message=message, **request)

    def _operation(self, method: str, read: Callable[[Any], T], /, **given: Any) -> Operation[T]:
        if not self._remote.is_here:
            self._open().run()
        return Operation(self._remote, method, given, read, self._callbacks)


def _event(run: Operation[Outcome], message: Json) -> Event:
    if "event" not in message:
        return Event("finished", {}, run.result(message))
    data = dict(message["event"])
    return Event(data.pop("event"), data)


def _unknown_setting(key: str) -> str:
    import difflib

    nearest = difflib.get_close_matches(key, Settings.__optional_keys__, 1)
    return f"unknown setting `{key}`" + "".join(f"; did you mean `{near}`?" for near in nearest)


def _nothing(_: object) -> None:
    return None
