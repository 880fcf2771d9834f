import asyncio
import pickle
import signal
import subprocess
import sys
import textwrap

import pytest
from conftest import MESSAGE, TOTAL, eventually
from hive_skills import Hive, NotFoundError
from test_hive import scripted


def takes_bytes(content: bytes):
    pass


@pytest.mark.parametrize(
    "error, name, attempt",
    [
        (TypeError, "`skils`; did you mean `skills`", lambda _: Hive(skils=[])),
        (
            TypeError,
            "^scripts.allow_raed.*mean `allow_read`",
            lambda _: Hive(scripts={"allow_raed": []}),
        ),
        (ValueError, "scripts.level", lambda _: Hive(scripts={"level": "tight"})),
        (TypeError, "max_steps", lambda _: Hive(max_steps="many")),
        (TypeError, "approver", lambda _: Hive(approver=True)),
        (TypeError, "takes_bytes.*`content`", lambda _: Hive(tools=[takes_bytes])),
        (TypeError, "message", lambda hive: hive.run(7)),
        (ValueError, "message", lambda hive: hive.run("\ud800")),
        (ValueError, "message is empty", lambda hive: hive.run("")),
        (TypeError, "^files: invalid.*a list", lambda hive: hive.run("Hi", files="a.pdf")),
        (TypeError, "params", lambda hive: hive.run("Hi", params={"n": object()})),
        (ValueError, "temperature", lambda hive: hive.run("Hi", temperature=float("nan"))),
        (ValueError, "limit", lambda hive: hive.search("a", -1)),
        (TypeError, r"Hive.search\(\).*'query'", lambda hive: hive.search()),
    ],
)
def test_a_wrong_argument_is_pythons_own_error_and_is_named(hive, error, name, attempt):
    with pytest.raises(error, match=name):
        attempt(hive)


def test_hives_own_error_has_its_hint(hive):
    with pytest.raises(NotFoundError) as raised:
        hive.workbench(skills=["invoice-totl"])
    assert pickle.loads(pickle.dumps(raised.value)).hint == "did you mean `invoice-total`?"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("role", ["model", "tool", "approver"])
def test_an_exception_in_a_callback_comes_out_whole(world, role, is_async):
    def fail(anything=None):
        raise mine

    mine = KeyError("mine")
    settings = {
        "model": {"model": fail},
        "tool": {"model": scripted(("fail", {})), "tools": [fail]},
        "approver": {"model": scripted(("run_script", TOTAL)), "approver": fail},
    }
    hive = Hive(skills=world.skills, scripts={"require_approval": True}, **settings[role])
    with pytest.raises(KeyError) as raised:
        asyncio.run(hive.arun(MESSAGE)) if is_async else hive.run(MESSAGE)
    assert (raised.value, raised.traceback[-1].name) == (mine, "fail")


async def test_a_model_that_runs_out_of_replies_holds_nothing_up():
    hive = Hive(skills=[], model=lambda _: next(iter([])))
    with pytest.raises(StopIteration):
        hive.run("Hi")
    with pytest.raises(RuntimeError, match="StopIteration"):
        await asyncio.wait_for(hive.arun("Hi"), 30)


async def test_cancelling_or_leaving_a_stream_ends_the_scripts(world):
    linger = ("run_command", {"command": "sleep 60 & echo started; sleep 60"})
    hive = Hive(skills=world.skills, model=scripted(linger, linger))
    run = asyncio.create_task(hive.arun(MESSAGE))
    await asyncio.to_thread(eventually, lambda: world.processes() >= 2)
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    eventually(lambda: world.processes() == 0)
    assert any(event.kind == "script_output" for event in hive.stream(MESSAGE))
    eventually(lambda: world.processes() == 0)


async def test_a_deadline_cancels_a_callback(world):
    async def model(_):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    cancelled = asyncio.Event()
    outcome = await Hive(skills=[], model=model).arun("Hi", run_timeout=1)
    assert outcome.ending == "timed_out"
    await asyncio.wait_for(cancelled.wait(), 30)


def program(world, rest):
    start = """
        import os, sys, threading, time
        from hive_skills import Hive, RefusedError
        hive = Hive(skills=["skills"])
        os.chdir("/")
        bench = hive.workbench()
        bench.run_command("sleep 60 & echo $! > pid")
    """
    code = textwrap.dedent(start) + textwrap.dedent(rest)
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", code], stdout=pipe, stderr=pipe, text=True)


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "os._exit(0)",
        "threading.Thread(target=bench.run_command, args=['sleep 60'], daemon=True).start()",
    ],
)
def test_nothing_hangs_or_is_left_at_exit(world, ending):
    child = program(world, ending)
    child.communicate(timeout=30)
    assert child.returncode == 0
    eventually(lambda: world.processes() == 0)


def test_ctrl_c_ends_the_script_and_the_program_can_go_on(world):
    child = program(
        world,
        """
        try:
            bench.run_command("sleep 60 | sleep 60")
        except KeyboardInterrupt:
            print(bench.run_command("sleep 0.5; grep -l '(sleep) S' /proc/[0-9]*/stat").stdout)
        """,
    )
    eventually(lambda: world.processes() >= 4)
    child.send_signal(signal.SIGINT)
    assert len(child.communicate(timeout=30)[0].split()) == 1
    eventually(lambda: world.processes() == 0)


def test_after_a_fork_the_engine_works_and_the_parents_sandbox_is_left_alone(world):
    child = program(
        world,
        f"""
        if os.fork() == 0:
            try:
                bench.run_command("true")
            except RefusedError as refusal:
                print(refusal.message)
            own = hive.workbench({MESSAGE!r})
            print(own.activated, own.run_command("sleep 60 & echo child").stdout.strip())
            del bench
            sys.exit()
        print(os.wait()[1], bench.run_command("kill -0 $(cat pid) && echo alive").stdout.strip())
        """,
    )
    printed = "the workbench belongs to the parent process\n['invoice-total'] child\n0 alive\n"
    assert child.communicate(timeout=60) == (printed, "")
    eventually(lambda: world.processes() == 0)
