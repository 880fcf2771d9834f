"""A table, and its values as typed."""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from json.encoder import encode_basestring
from typing import Any

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,6})?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?")
# Stands for a key that a JSON record lacks, which is not the same as null.
ABSENT: Any = object()


class Number(str):
    """A JSON number as typed. A float would turn 1.10 into 1.1."""

    __slots__ = ()


@dataclass
class Table:
    columns: list[str]
    # Read on demand, once. Each has its place in the file, for messages, and a value a column.
    rows: Iterator[tuple[str, list[Any]]]
    delimiter: str = ""
    warnings: list[str] = field(default_factory=list)

    def index(self, name: str) -> int:
        if name in self.columns:
            return self.columns.index(name)
        alike = [column for column in self.columns if column.casefold() == name.casefold()]
        if len(alike) != 1:
            known = ", ".join(self.columns)[:500]
            hint = (
                ". If that is a title above the header, give skip_lines" if self.delimiter else ""
            )
            sys.exit(f"there is no column `{name}`; there are: {known}{hint}")
        return self.columns.index(alike[0])


def dump(value: Any) -> str:
    if isinstance(value, Number):
        return value
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dump(key)}: {dump(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump, value)) + "]"
    return json.dumps(value)


def cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or value is ABSENT else dump(value)


def refuse_repeats(names: list[str], place: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            sys.exit(f"{place} has the name `{name[:80]}` twice; rename one")
