"""Read JSON or JSONL records as a table, one at a time."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from typing import Any, NoReturn, TextIO

from table_model import ABSENT, Number, Table, refuse_repeats

SPACE = re.compile(r"[ \t\r\n]*")


def read_records(stream: TextIO, by_line: bool) -> Table:
    records = records_of_lines if by_line else records_of_array
    # Any record may bring a new column, so a first pass collects the names.
    columns: dict[str, object] = {}
    for place, record in records(stream, json.JSONDecoder(parse_int=str)):
        if not isinstance(record, dict):
            sys.exit(f"{place} is not an object")
        columns.update(record)
    stream.seek(0)
    exact = json.JSONDecoder(
        parse_int=Number,
        parse_float=Number,
        parse_constant=refuse_constant,
        object_pairs_hook=unique_keys,
    )
    rows = (
        (place, [record.get(name, ABSENT) for name in columns])
        for place, record in records(stream, exact)
    )
    return Table(list(columns), rows)


def records_of_lines(stream: TextIO, decoder: json.JSONDecoder) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(stream, 1):
        if number == 1 and line.lstrip().startswith("["):
            sys.exit("line 1 starts an array; with an array of objects, name the file .json")
        if line.strip():
            try:
                yield f"line {number}", decoder.decode(line.rstrip("\r\n"))
            except json.JSONDecodeError as error:
                refuse_syntax(error, number)


def records_of_array(stream: TextIO, decoder: json.JSONDecoder) -> Iterator[tuple[str, Any]]:
    """Parsed all at once, the records would take many times the memory of their text."""
    text = stream.read()
    try:
        position = skip_space(text, 0)
        if not text.startswith("[", position):
            decoder.decode(text)
            sys.exit("the JSON must be an array of objects, one for each row")
        position = skip_space(text, position + 1)
        number = 0
        while not text.startswith("]", position):
            if number:
                if not text.startswith(",", position):
                    raise json.JSONDecodeError("Expecting ',' delimiter", text, position)
                position = skip_space(text, position + 1)
            record, position = decoder.raw_decode(text, position)
            number += 1
            yield f"record {number}", record
            position = skip_space(text, position)
        position = skip_space(text, position + 1)
        if position < len(text):
            raise json.JSONDecodeError("Extra data", text, position)
    except json.JSONDecodeError as error:
        refuse_syntax(error, 1)


def skip_space(text: str, position: int) -> int:
    space = SPACE.match(text, position)
    return space.end() if space else position


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        refuse_repeats([key for key, _ in pairs], "an object")
    return record


def refuse_constant(constant: str) -> NoReturn:
    sys.exit(f"{constant} is not a JSON value; use null")


def refuse_syntax(error: json.JSONDecodeError, first_line: int) -> NoReturn:
    hint = "; with one object a line, name the file .jsonl" if error.msg == "Extra data" else ""
    ahead = error.doc[error.pos : error.pos + 20]
    found = repr(ahead) if ahead else "the end"
    line = first_line + error.lineno - 1
    sys.exit(f"line {line} is not valid JSON at {found}: {error.msg}{hint}")
