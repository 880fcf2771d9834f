"""Convert, filter and sort a table, with every value kept as typed."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from compare_values import Condition, Notation, SortColumn, as_json_number
from read_csv import read_cells
from read_json import read_records
from table_model import ABSENT, Table
from write_table import Writer

sys.path.append(str(Path(__file__).resolve().parents[2] / "shared"))
from text_files import marked_encoding, open_text, refuse_documents

PREVIEW_ROWS = 5
FORMATS = ("csv", "tsv", "json", "jsonl")


def transform_table(
    file: str,
    to: str = "",
    columns: object = None,
    where: object = None,
    sort: object = None,
    numbers: object = None,
    delimiter: str = "",
    skip_lines: int = 0,
    decimal: str = "",
    output: str = "",
    overwrite: bool = False,
    encoding: str = "",
    names: object = None,
    bom: bool | None = None,
    escape_formulas: bool = False,
) -> dict[str, object]:
    kind = Path(file).suffix.lower()
    refuse_documents(file)
    if kind not in (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"):
        sys.exit(f"{file} must end in .csv, .tsv, .txt, .json, .jsonl or .ndjson")
    is_json = "json" in kind
    if is_json and names:
        sys.exit("`names` is for CSV or TSV with no header row; JSON names its own columns")
    if not (to or output or columns or where or sort):
        sys.exit(f"nothing is asked for; give `to` as one of {', '.join(FORMATS)}")
    to = to or format_of(output or file)
    suffix = f".out.{to}" if kind == f".{to}" else f".{to}"
    target = Path(output) if output else Path(file).with_suffix(suffix)
    if bom is None and marked_encoding(file):
        bom = True
    try:
        with open_text(file, encoding, newline=None if is_json else "") as stream:
            if is_json:
                table = read_records(stream, by_line=kind != ".json")
            else:
                usual = "\t" if kind == ".tsv" else ","
                table = read_cells(stream, usual, delimiter, int(skip_lines), listed(names))
            notation = Notation(table.delimiter, decimal)
            kept = [table.index(name) for name in listed(columns)]
            kept = kept or list(range(len(table.columns)))
            if to in ("json", "jsonl"):
                # An object cannot hold a key twice.
                kept = list(dict.fromkeys(kept))
            kept_names = [table.columns[index] for index in kept]
            conversion = Conversion(
                table=table,
                notation=notation,
                conditions=[Condition(text, table, notation) for text in listed(where, False)],
                orders=[SortColumn(order, table, notation) for order in listed(sort)],
                numeric=[table.index(name) for name in listed(numbers)],
                kept=kept,
                writer=Writer(kept_names, to, escape_formulas),
            )
            if target.exists() and not (overwrite and target.is_file()):
                sys.exit(f"{target} exists; name another output, or set overwrite")
            conversion.writer.save(conversion.lines(), target, bom)
    except RecursionError:
        sys.exit("the JSON is nested too deeply")
    except UnicodeEncodeError:
        sys.exit("a \\u escape in the JSON is half of a character")
    result: dict[str, object] = {
        "file": str(target),
        "rows": conversion.rows,
        "rows_read": conversion.rows_read,
        "columns": [name[:100] for name in kept_names[:100]],
        "preview": [conversion.writer.preview(line) for line in conversion.first_lines],
    }
    if conversion.rows_read and not conversion.rows:
        table.warnings.append(f"no row meets {' and '.join(listed(where, False))}")
    if warnings := table.warnings + conversion.writer.warnings:
        result["warnings"] = warnings
    return result


def format_of(file: str) -> str:
    kind = Path(file).suffix.lower().removeprefix(".").replace("ndjson", "jsonl")
    if kind not in FORMATS:
        sys.exit(f"{file} does not name a format; give `to` as one of {', '.join(FORMATS)}")
    return kind


@dataclass
class Conversion:
    """Rows pass through one at a time, and only a sort holds them."""

    table: Table
    notation: Notation
    conditions: list[Condition]
    orders: list[SortColumn]
    numeric: list[int]
    kept: list[int]
    writer: Writer
    rows: int = 0
    rows_read: int = 0
    first_lines: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        lines: Iterable[str] = (line for _, line in self.matching_lines())
        if self.orders:
            lines = self.sorted_lines()
        for line in lines:
            self.rows += 1
            if self.rows <= PREVIEW_ROWS:
                self.first_lines.append(line)
            yield line

    def matching_lines(self) -> Iterator[tuple[str, str]]:
        keeps_all = self.kept == list(range(len(self.table.columns)))
        for place, row in self.table.rows:
            self.rows_read += 1
            if self.conditions and not all(test.holds(row, place) for test in self.conditions):
                continue
            for order in self.orders:
                order.values.append(row[order.index])
            for index in self.numeric:
                if row[index] is not ABSENT:
                    name = self.table.columns[index]
                    row[index] = as_json_number(row[index], name, place, self.notation)
            if not keeps_all:
                row = [row[index] for index in self.kept]
            yield place, self.writer.line(row, place)
        for condition in self.conditions:
            condition.check_spelling()

    def sorted_lines(self) -> list[str]:
        places = []
        lines = []
        for place, line in self.matching_lines():
            places.append(place)
            lines.append(line)
        positions = list(range(len(lines)))
        # Sorting is stable, so the weightiest column goes last.
        for order in reversed(self.orders):
            positions = order.sort(positions, places)
        return [lines[position] for position in positions]


def listed(value: object, by_comma: bool = True) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    items = str(value).split(",") if by_comma else [str(value)]
    return [item.strip() for item in items if value is not None and item.strip()]
