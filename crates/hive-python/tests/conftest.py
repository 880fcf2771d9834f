"""A temporary home with a thousand skills, one of which totals invoices, and a planted file."""

import contextlib
import itertools
import json
import os
import time
from importlib.metadata import version
from pathlib import Path

import pytest
from hive_skills import Hive

MESSAGE = "Add up the amounts of this invoice"
TOTAL = {"skill": "invoice-total", "script": "scripts/total.sh", "args": ["may.txt"]}


class World:
    def __init__(self, folder):
        self.folder = folder
        verbs = "Reviews Draws Plans Translates Archives Checks Names Sorts Prices Prints"
        kinds = "legal medical school travel garden music sports kitchen film boat"
        things = "letters maps lists posters reports menus songs labels rotas bills"
        others = itertools.product(*map(str.split, (verbs, kinds, things)))
        for number, words in enumerate(list(others)[1:]):
            self.skill(f"skills/other-{number}", " ".join(words), "BODY-OF-other")
        own = "skills/invoice-total"
        self.skill(own, "Adds up the amounts of an invoice.", "BODY-OF-invoice-total")
        self.write(f"{own}/scripts/total.sh", 'echo $(( $(paste -sd+ "$1") ))')
        self.write(f"{own}/divide.py", "import json\nprint(10 // json.loads(input())['n'])")
        intent = {"intent": "divide", "script": "divide.py", "params": {"n": "number"}}
        self.write(f"{own}/skill.json", json.dumps({"triggers": [intent | {"effect": "pure"}]}))
        self.skills = [folder / "skills"]
        self.files = [self.write("may.txt", "40\n2\n")]
        self.planted = self.write("outside/planted.txt", "PLANTED")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def skill(self, path, description, body=""):
        text = f"---\nname: {Path(path).name}\ndescription: {description}\n---\n{body}"
        return self.write(f"{path}/SKILL.md", text).parent

    def processes(self):
        count = 0
        for process in Path("/proc").iterdir():
            with contextlib.suppress(OSError):
                count += os.readlink(process / "cwd").startswith(str(self.folder / "home"))
        return count


def eventually(has_happened):
    deadline = time.monotonic() + 30
    while not has_happened():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="session", autouse=True)
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder / "user"))
        patch.setenv("HIVE_HOME", str(folder / "home"))
        patch.chdir(folder)
        yield World(folder)


@pytest.fixture(scope="session")
def hive(world):
    return Hive(skills=world.skills)


def pytest_collection_modifyitems(items):
    """Since deepagents 0.7, these fail with any back end: `glob` and `write` have changed."""
    outdated = {"test_glob", "test_write_existing_file_fails"}
    globs = "basic_pattern with_directories hidden_files_explicitly with_character_class"
    outdated |= {f"test_glob_{name}" for name in [*globs.split(), "with_question_mark"]}
    for item in items:
        if item.name in outdated and not version("deepagents").startswith("0.6."):
            item.add_marker(pytest.mark.xfail(strict=True))
