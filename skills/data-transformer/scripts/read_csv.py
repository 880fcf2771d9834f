"""Read CSV or TSV as a table, one row at a time."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TextIO

from table_model import ISO_DATE, NUMBER, Table, refuse_repeats

Rows = Iterator[tuple[str, list[str]]]

DELIMITERS = ",;\t|"
SPACED_QUOTE = re.compile(' +"')
# What a Chinese keyboard types for a comma and a semicolon.
WIDE_DELIMITERS = "\uff0c\uff1b"


def read_cells(stream: TextIO, usual: str, delimiter: str, skipped: int, given: list[str]) -> Table:
    """`given` names the columns of a file that has no header row."""
    csv.field_size_limit(2**31 - 1)
    first_line = stream.readline()
    # Excel's way of naming the separator.
    if declared := re.match(r"sep=(.)[\r\n]", first_line):
        delimiter, skipped = delimiter or declared[1], max(skipped, 1)
    # Windows PowerShell's Export-Csv starts with the name of a .NET type.
    if re.fullmatch(r"#TYPE [^\s;]+\s*", first_line):
        skipped = max(skipped, 1)
    lines = islice(chain([first_line], stream), skipped, None)
    head = list(islice(lines, 200))
    sample = sample_lines(head)
    delimiter = {"tab": "\t", "\\t": "\t"}.get(delimiter, delimiter)
    delimiter = delimiter or find_delimiter(sample, usual)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        sys.exit("delimiter is one character, or the word tab")
    # After a header typed as `id, name`, the space is part of the separator.
    gaps = sample[0].count(delimiter)
    is_spaced = delimiter != " " and 0 < gaps == sample[0].count(f"{delimiter} ")
    rows = split(chain(head, lines), delimiter, skipped, is_spaced)

    top, header = ("`names`", given) if given else next(rows, ("", []))
    if not header:
        sys.exit("the file has no header row")
    names = [name.strip() for name in header]
    columns = [name for name in names if name]
    refuse_repeats(columns, top)
    hint = f"if {top} is a title and not the header, give skip_lines"
    if given:
        hint = "give as many `names` as there are columns"
    table = Table(columns, named_cells(rows, names, delimiter, hint), delimiter)
    figures = [name for name in columns if NUMBER.fullmatch(name) or ISO_DATE.fullmatch(name)]
    if figures and not given:
        table.warnings.append(
            f"{top} was taken as the header, though `{figures[0][:80]}` looks like data; "
            "if the file has no header, give `names` for its columns"
        )
    return table


def sample_lines(head: list[str]) -> list[str]:
    """The first lines that hold something, with what is quoted masked."""
    unquoted = re.sub(r'"[^"]*"', "x", "".join(head)).splitlines()
    return [line for line in unquoted if line.strip(DELIMITERS + " ")][:20] or [""]


def find_delimiter(sample: list[str], usual: str) -> str:
    """The one that is in the header or, of several, as often in each row."""
    header, body = sample[0], sample[1:]
    found = [mark for mark in DELIMITERS if mark in header]
    if not found:
        # These are ordinary punctuation too, so the header alone does not decide.
        wide = [mark for mark in WIDE_DELIMITERS if mark in header]
        found = [mark for mark in wide if not body or mark in "".join(body)]
    steady = [mark for mark in found if len({line.count(mark) for line in sample}) == 1]
    found = steady or found
    if not found and body:
        # Either one column, or a title above the header.
        found = [mark for mark in DELIMITERS if all(mark in line for line in body[-2:])][:1]
    if len(found) > 1 and not (usual == "\t" and usual in found):
        sys.exit(f"the separator could be {' or '.join(map(repr, found))}; give delimiter")
    return found[0] if len(found) == 1 else usual


def split(lines: Iterable[str], delimiter: str, skipped: int, is_spaced: bool) -> Rows:
    typed: list[str] = []  # The lines of the row in hand.

    def remembered() -> Iterator[str]:
        for line in lines:
            typed.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    start = skipped + 1
    try:
        for cells in reader:
            if ' "' in typed[0] and any(map(SPACED_QUOTE.match, cells)):
                # A space before an opening quote hides it. Other rows keep their spaces.
                again = csv.reader(typed, delimiter=delimiter, strict=True, skipinitialspace=True)
                with suppress(csv.Error):
                    cells = next(again)
            if "".join(cells).strip():
                yield f"line {start}", cells
            start += len(typed)
            typed.clear()
    except csv.Error as error:
        sys.exit(f"line {start} has a misplaced or unclosed quote: {error}")


def named_cells(rows: Rows, names: list[str], delimiter: str, hint: str) -> Rows:
    """Drop the empty columns that spreadsheets export around a table, and refuse other misfits."""
    is_all_named = all(names)
    for place, cells in rows:
        if is_all_named and len(cells) == len(names):
            yield place, cells
            continue
        if any(names[len(cells) :]) or "".join(cells[len(names) :]).strip():
            sys.exit(
                f"{place} has {len(cells)} cells between {delimiter!r}, but the header has "
                f"{len(names)}; mend the row or give delimiter, or, {hint}"
            )
        for number, (name, text) in enumerate(zip(names, cells), 1):
            if not name and text.strip():
                sys.exit(f"column {number} has values but no name; name it, or, {hint}")
        yield place, [text for name, text in zip(names, cells) if name]
