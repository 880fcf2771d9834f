"""Write rows as CSV, TSV, JSON or JSONL."""

from __future__ import annotations

import codecs
import csv
import json
import re
import shutil
import sys
from collections.abc import Iterable
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any

from table_model import ABSENT, Number, cell, dump

FORMULA = re.compile(r"\s*[-+=@]")
FORMULA_AFTER_NUL = re.compile(rf"\0{FORMULA.pattern}")
# These start as a formula does, but a spreadsheet reads them as values.
SIGNED_VALUE = re.compile(r"\s*[-+]+\s*|\s*[-+][$€£¥]?[\d.,][\d.,\s]*(?:[eE][-+]?\d+)?[%€]?\s*")


class Echo:
    """A file for the csv module, which makes `writerow` return its line."""

    def write(self, line: str) -> str:
        return line


class Writer:
    """Turns each row into text at once, which a sort holds far more cheaply than cells."""

    def __init__(self, columns: list[str], to: str, escape_formulas: bool) -> None:
        self.columns = columns
        self.to = to
        self.is_json = to in ("json", "jsonl")
        self.escape_formulas = escape_formulas
        self.keys = [f"{dump(name)}: " for name in columns]
        fields = [key.replace("%", "%%") + "%s" for key in self.keys]
        self.template = "{" + ", ".join(fields) + "}"
        self.csv = csv.writer(Echo(), delimiter="\t" if to == "tsv" else ",")
        self.warnings: list[str] = []
        self.header = "" if self.is_json else self.line(columns, "the header")

    def line(self, values: list[Any], place: str) -> str:
        # Most rows are all text, and take no Python call a cell. That halves a large table's time.
        is_all_text = set(map(type, values)) == {str}
        if self.is_json and is_all_text:
            return self.template % tuple(map(encode_basestring, values))
        if self.is_json:
            pairs = zip(self.keys, values)
            fields = [key + dump(value) for key, value in pairs if value is not ABSENT]
            return "{" + ", ".join(fields) + "}"
        cells = values if is_all_text else list(map(cell, values))
        if FORMULA_AFTER_NUL.search("\0" + "\0".join(cells)):
            cells = [self.guard(text, place) for text in cells]
        return str(self.csv.writerow(cells))

    def guard(self, text: str, place: str) -> str:
        """CSV cannot mark a cell as text without changing it, so that is the user's choice."""
        if not FORMULA.match(text) or SIGNED_VALUE.fullmatch(text):
            return text
        if self.escape_formulas:
            return f"'{text}"
        if not self.warnings:
            self.warnings.append(
                f"{place} has `{text[:80]}`, which a spreadsheet would run as a formula; "
                "set escape_formulas to put ' before each such cell"
            )
        return text

    def preview(self, line: str) -> list[str]:
        """The first cells of a line, read back from it."""
        if self.is_json:
            record = json.loads(line, parse_int=Number, parse_float=Number)
            cells = [cell(record.get(name)) for name in self.columns]
        else:
            csv.field_size_limit(2**31 - 1)
            cells = next(csv.reader([line], self.csv.dialect))
        return [text[:100] for text in cells[:20]]

    def save(self, lines: Iterable[str], target: Path, bom: bool | None) -> None:
        """With `bom` unset, CSV and TSV get the mark if Excel would misread them without it."""
        draft = target.with_name(f".{target.name}.part")
        marked = target.with_name(f".{target.name}.marked.part")
        try:
            is_ascii = self.write(lines, draft)
            if not self.is_json and (not is_ascii if bom is None else bom):
                with draft.open("rb") as source, marked.open("wb") as copy:
                    copy.write(codecs.BOM_UTF8)
                    shutil.copyfileobj(source, copy)
                marked.replace(draft)
            draft.replace(target)
        except OSError as error:
            sys.exit(f"cannot write {target}: {error.strerror}")
        finally:
            for leftover in (draft, marked):
                if leftover.exists():
                    leftover.unlink()

    def write(self, lines: Iterable[str], path: Path) -> bool:
        """Returns whether all of the text was ASCII."""
        is_ascii = self.header.isascii()
        with path.open("w", encoding="utf-8", newline="") as stream:
            stream.write("[" if self.to == "json" else self.header)
            for number, line in enumerate(lines):
                is_ascii = is_ascii and line.isascii()
                if self.to == "json":
                    line = f",\n  {line}" if number else f"\n  {line}"
                elif self.to == "jsonl":
                    line += "\n"
                stream.write(line)
            if self.to == "json":
                stream.write("\n]\n")
        return is_ascii
