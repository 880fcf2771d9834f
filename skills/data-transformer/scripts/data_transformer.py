"""Convert, filter and sort a table, with every value kept as typed."""

from __future__ import annotations

import csv
import io
import json
import operator
import re
import sys
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn

Row = dict[str, Any]

DELIMITERS = ",;\t|"
CONDITION = re.compile(r"(.+?)(<=|>=|!=|==?|[<>~])(.*)", re.DOTALL)
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,6})?")
JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?")
# Amounts and dates in other spellings, which would sort wrongly as text.
FIGURE = re.compile(r"[\W_]*\d[\d\WT年月日元]*|\d+\W[A-Za-z]{3,9}\W+\d+|[A-Za-z]{3,9} \d+, \d+")


class Number(str):
    """A JSON number as typed. A float would turn 1.10 into 1.1."""


@dataclass
class Table:
    columns: list[str]
    rows: list[tuple[str, Row]]  # Each with its place in the file, for messages.
    delimiter: str = ""

    def column(self, name: str) -> str:
        if name in self.columns:
            return name
        alike = [it for it in self.columns if it.casefold() == name.casefold()]
        if len(alike) != 1:
            sys.exit(f"there is no column `{name}`; there are: {', '.join(self.columns)[:500]}")
        return alike[0]


def dump(value: Any) -> str:
    if isinstance(value, Number):
        return value
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dump(key)}: {dump(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else dump(value)


def refuse_repeats(names: list[str], place: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            sys.exit(f"{place} has the name `{name[:80]}` twice; rename one")


def parse_json(text: str, first_line: int) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> Row:
        refuse_repeats([key for key, _ in pairs], "an object")
        return dict(pairs)

    def refuse(constant: str) -> NoReturn:
        sys.exit(f"{constant} is not a JSON value; use null")

    try:
        return json.loads(
            text,
            parse_int=Number,
            parse_float=Number,
            parse_constant=refuse,
            object_pairs_hook=unique,
        )
    except json.JSONDecodeError as error:
        hint = "; with one object a line, name the file .jsonl" * (error.msg == "Extra data")
        line = first_line + error.lineno - 1
        found = repr(text[error.pos : error.pos + 20]) if error.pos < len(text) else "the end"
        sys.exit(f"line {line} is not valid JSON at {found}: {error.msg}{hint}")


def read_records(text: str, by_line: bool) -> Table:
    if by_line:
        lines = enumerate(text.split("\n"), 1)
        rows = [(f"line {at}", parse_json(line, at)) for at, line in lines if line.strip()]
    else:
        records = parse_json(text, 1)
        if not isinstance(records, list):
            sys.exit("the JSON must be an array of objects, one for each row")
        rows = [(f"record {at}", record) for at, record in enumerate(records, 1)]
    for place, row in rows:
        if not isinstance(row, dict):
            sys.exit(f"{place} is not an object")
    return Table(list(dict.fromkeys(key for _, row in rows for key in row)), rows)


def split(lines: list[str], delimiter: str, skipped: int) -> list[tuple[str, list[str]]]:
    reader = csv.reader(lines[skipped:], delimiter=delimiter, strict=True)
    rows = []
    start = skipped + 1
    try:
        for cells in reader:
            if any(it.strip() for it in cells):
                rows.append((f"line {start}", cells))
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        sys.exit(f"line {start} has a misplaced or unclosed quote: {error}")
    return rows


def find_delimiter(lines: list[str], usual: str) -> str:
    """The one that is in the header or, of several, as often in each row."""
    unquoted = re.sub(r'"[^"]*"', "x", "".join(lines[:200])).splitlines()
    sample = [line for line in unquoted if line.strip(DELIMITERS + " ")][:20] or [""]
    found = [it for it in DELIMITERS if it in sample[0]]
    steady = [it for it in found if len({line.count(it) for line in sample}) == 1]
    found = steady or found
    if not found and len(sample) > 1:
        # Either one column, or a title above the header.
        found = [it for it in DELIMITERS if all(it in line for line in sample[1:][-2:])][:1]
    if len(found) > 1 and not (usual == "\t" and usual in found):
        sys.exit(f"the separator could be {' or '.join(map(repr, found))}; give delimiter")
    return found[0] if len(found) == 1 else usual


def read_cells(text: str, usual: str, delimiter: str, skipped: int) -> Table:
    csv.field_size_limit(2**31 - 1)
    lines = list(io.StringIO(text, newline=""))
    # Excel's way of naming the separator.
    if declared := re.match(r"sep=(.)[\r\n]", text):
        delimiter, skipped = delimiter or declared[1], max(skipped, 1)
    delimiter = {"tab": "\t", "\\t": "\t"}.get(delimiter, delimiter)
    delimiter = delimiter or find_delimiter(lines[skipped:], usual)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        sys.exit("delimiter is one character, or the word tab")
    rows = split(lines, delimiter, skipped)
    if not rows:
        sys.exit("the file has no header row")
    top, header = rows.pop(0)
    names = [name.strip() for name in header]
    hint = f"if {top} is a title and not the header, give skip_lines"
    for place, cells in rows:
        if any(names[len(cells) :]) or "".join(cells[len(names) :]).strip():
            sys.exit(
                f"{place} has {len(cells)} cells between {delimiter!r}, but the header has "
                f"{len(names)}; mend the row or give delimiter, or, {hint}"
            )
    # Spreadsheets export empty columns around a table.
    for index, name in enumerate(names):
        if not name and any("".join(cells[index : index + 1]).strip() for _, cells in rows):
            sys.exit(f"column {index + 1} has values but no name; name it, or, {hint}")
    columns = [name for name in names if name]
    refuse_repeats(columns, top)
    records = [(at, {name: it for name, it in zip(names, cells) if name}) for at, cells in rows]
    return Table(columns, records, delimiter)


def as_number(value: Any, place: str, table: Table, decimal: str) -> Decimal | None:
    text = cell(value).strip()
    if decimal and not isinstance(value, Number):
        group = "." if decimal == "," else ","
        if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{group}\s]\d{{3}})+(?:[{decimal}]\d+)?", text):
            text = re.sub(rf"[{group}\s]", "", text)
        if group in text:
            return None
        text = text.replace(decimal, ".")
    elif table.delimiter == ";" and re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", text):
        sys.exit(f"{place}: the point in `{text}` may mark thousands; give decimal as . or ,")
    return Decimal(text) if NUMBER.fullmatch(text) else None


def refuse_value(place: str, name: str, value: Any, way_out: str = "") -> NoReturn:
    sys.exit(
        f"{place}: `{cell(value)[:80]}` in `{name}` cannot be compared, as that takes all plain "
        f"numbers or all ISO dates; mend it, or give decimal as . or , for 1.234,5{way_out}"
    )


def keep_rows(table: Table, condition: str, decimal: str) -> None:
    match = CONDITION.fullmatch(condition)
    if not match:
        sys.exit(f"`{condition}` is not a condition, such as price>=10 or city=Paris")
    name, sign, wanted = table.column(match[1].strip()), match[2], match[3].strip()
    is_date = ISO_DATE.fullmatch(wanted)
    if sign in ORDERS and not is_date and not NUMBER.fullmatch(wanted):
        sys.exit(f"{sign} takes a number such as 1234.5 or a date such as 2024-01-31: `{wanted}`")

    def holds(place: str, value: Any) -> bool:
        text = cell(value).strip()
        if sign == "~":
            return wanted.casefold() in text.casefold()
        if sign not in ORDERS:
            return (text == wanted) != (sign == "!=")
        if not text:
            return False
        if is_date and ISO_DATE.fullmatch(text):
            moment = text[: len(wanted)].replace("T", " ")
            return bool(ORDERS[sign](moment, wanted.replace("T", " ")))
        number = None if is_date else as_number(value, place, table, decimal)
        if number is None:
            refuse_value(place, name, value)
        return bool(ORDERS[sign](number, Decimal(wanted)))

    table.rows = [(place, row) for place, row in table.rows if holds(place, row.get(name))]


def sort_rows(table: Table, order: str, decimal: str) -> None:
    name = table.column(order.removeprefix("-").removesuffix(":text"))
    texts = {place: cell(row.get(name)).strip() for place, row in table.rows}
    filled = [(place, row) for place, row in table.rows if texts[place]]
    figures = {at: text for at, text in texts.items() if text}
    keys: dict[str, Any] = {place: text.casefold() for place, text in figures.items()}
    has_figures = any(NUMBER.fullmatch(it) or FIGURE.fullmatch(it) for it in figures.values())
    if all(map(ISO_DATE.fullmatch, figures.values())):
        keys = {place: text.replace("T", " ") for place, text in figures.items()}
    elif has_figures and not order.endswith(":text"):
        keys = {place: as_number(row[name], place, table, decimal) for place, row in filled}
        unread = [place for place, key in keys.items() if key is None]
        if unread:
            place = next((it for it in unread if not ISO_DATE.fullmatch(texts[it])), unread[0])
            refuse_value(place, name, texts[place], f", or sort by {name}:text")
    filled.sort(key=lambda it: keys[it[0]], reverse=order.startswith("-"))
    table.rows = filled + [(place, row) for place, row in table.rows if not texts[place]]


def mark_numbers(table: Table, name: str, decimal: str) -> None:
    for place, row in table.rows:
        text = cell(row.get(name)).strip()
        if text and not (
            JSON_NUMBER.fullmatch(text)
            and as_number(row[name], place, table, decimal) == Decimal(text)
        ):
            sys.exit(f"{place}: `{text[:80]}` in `{name}` cannot be a JSON number as it is typed")
        if name in row:
            row[name] = Number(text) if text else None


def render(columns: list[str], rows: list[Row], to: str) -> str:
    if to in ("json", "jsonl"):
        lines = [dump({name: row[name] for name in columns if name in row}) for row in rows]
        if to == "jsonl":
            return "".join(f"{line}\n" for line in lines)
        return "[" + ",".join(f"\n  {line}" for line in lines) + "\n]\n"
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if to == "csv" else "\t")
    writer.writerow(columns)
    writer.writerows([cell(row.get(name)) for name in columns] for row in rows)
    return text.getvalue()


def listed(value: object, by_comma: bool = True) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    items = str(value).split(",") if by_comma else [str(value)]
    return [item.strip() for item in items if value is not None and item.strip()]


def read_table(source: Path, delimiter: str, skip_lines: int) -> Table:
    kind = source.suffix.lower()
    if kind not in (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"):
        sys.exit(f"{source} must end in .csv, .tsv, .txt, .json, .jsonl or .ndjson")
    try:
        text = source.read_bytes().decode("utf-8-sig")
    except OSError as error:
        sys.exit(f"cannot read {source}: {error.strerror}")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        sys.exit(f"{source} is not UTF-8 text; save it as UTF-8")
    if "json" in kind:
        return read_records(text, by_line=kind != ".json")
    return read_cells(text, "\t" if kind == ".tsv" else ",", delimiter, skip_lines)


def transform_table(
    file: str,
    to: str,
    columns: object = None,
    where: object = None,
    sort: object = None,
    numbers: object = None,
    delimiter: str = "",
    skip_lines: int = 0,
    decimal: str = "",
    output: str = "",
    overwrite: bool = False,
) -> dict[str, object]:
    source = Path(file)
    suffix = f".out.{to}" if source.suffix.lower() == f".{to}" else f".{to}"
    target = Path(output) if output else source.with_suffix(suffix)
    try:
        table = read_table(source, delimiter, int(skip_lines))
        rows_read = len(table.rows)
        kept = [table.column(name) for name in listed(columns)] or table.columns
        for condition in listed(where, by_comma=False):
            keep_rows(table, condition, decimal)
        # Sorting is stable, so the weightiest column goes last.
        for order in reversed(listed(sort)):
            sort_rows(table, order, decimal)
        for name in listed(numbers):
            mark_numbers(table, table.column(name), decimal)
        rows = [row for _, row in table.rows]
        data = render(kept, rows, to).encode()
    except RecursionError:
        sys.exit("the JSON is nested too deeply")
    except UnicodeEncodeError:
        sys.exit("a \\u escape in the JSON is half of a character")
    if target.exists() and not (overwrite and target.is_file()):
        sys.exit(f"{target} exists; name another output, or set overwrite")
    try:
        draft = target.with_name(f".{target.name}.part")
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        sys.exit(f"cannot write {target}: {error.strerror}")
    return {
        "file": str(target),
        "rows": len(rows),
        "rows_read": rows_read,
        "columns": [name[:100] for name in kept[:100]],
        "preview": [[cell(row.get(name))[:100] for name in kept[:20]] for row in rows[:5]],
    }
