"""Read cells as numbers or dates, to filter and sort by them."""

from __future__ import annotations

import operator
import re
import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

from table_model import ISO_DATE, NUMBER, Number, Table, cell

CONDITION = re.compile(r"(.+?)(<=|>=|!==?|==?|[<>~])(.*)", re.DOTALL)
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
# Codes such as 007, +8610 and 12E3 are no amounts, and equal only themselves.
AMOUNT = re.compile(r"-?(?!0\d)[\d.,][\d.,\s]*")
POINT_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
# Amounts and dates in other spellings, which would sort wrongly as text.
FIGURE = re.compile(r"[\W_]*\d[\d\WT年月日元]*|\d+\W[A-Za-z]{3,9}\W+\d+|[A-Za-z]{3,9} \d+, \d+")


@dataclass
class Notation:
    """How a table spells its numbers."""

    delimiter: str
    decimal: str

    def read(self, value: Any, place: str) -> Decimal | None:
        text = cell(value).strip()
        if self.decimal and not isinstance(value, Number):
            return read_with_mark(text, self.decimal)
        if self.delimiter == ";" and POINT_OR_THOUSANDS.fullmatch(text):
            sys.exit(f"{place}: the point in `{text}` may mark thousands; give decimal as . or ,")
        return Decimal(text) if NUMBER.fullmatch(text) else None


def read_with_mark(text: str, decimal: str) -> Decimal | None:
    group = "." if decimal == "," else ","
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{group}\s]\d{{3}})+(?:[{decimal}]\d+)?", text):
        text = re.sub(rf"[{group}\s]", "", text)
    if group in text:
        return None
    text = text.replace(decimal, ".")
    return Decimal(text) if NUMBER.fullmatch(text) else None


class Condition:
    def __init__(self, condition: str, table: Table, notation: Notation) -> None:
        match = CONDITION.fullmatch(condition)
        if not match:
            sys.exit(f"`{condition}` is not a condition, such as price>=10 or city=Paris")
        self.index = table.index(match[1].strip())
        self.name = table.columns[self.index]
        self.sign = match[2]
        self.wanted = match[3].strip()
        self.notation = notation
        self.has_equal = False
        self.other_spelling = ""
        self.is_date = bool(ISO_DATE.fullmatch(self.wanted))
        self.number = Decimal(self.wanted) if NUMBER.fullmatch(self.wanted) else None
        self.is_amount = self.number is not None and bool(AMOUNT.fullmatch(self.wanted))
        if self.sign in ORDERS and not self.is_date and self.number is None:
            sys.exit(
                f"{self.sign} takes a number such as 1234.5 or a date such as 2024-01-31: "
                f"`{self.wanted}`"
            )

    def holds(self, row: list[Any], place: str) -> bool:
        value = row[self.index]
        text = cell(value).strip()
        if self.sign == "~":
            return self.wanted.casefold() in text.casefold()
        if self.sign in ("==", "!=="):
            return (text == self.wanted) == (self.sign == "==")
        if self.sign in ("=", "!="):
            is_equal = text == self.wanted or self.is_same_amount(value, place)
            self.has_equal |= is_equal
            if not is_equal and text.casefold() == self.wanted.casefold():
                self.other_spelling = text
            return is_equal == (self.sign == "=")
        if not text:
            return False
        if self.is_date and ISO_DATE.fullmatch(text):
            moment = text[: len(self.wanted)].replace("T", " ")
            return bool(ORDERS[self.sign](moment, self.wanted.replace("T", " ")))
        number = self.notation.read(value, place)
        if number is None or self.number is None:
            refuse_value(place, self.name, value)
        return bool(ORDERS[self.sign](number, self.number))

    def check_spelling(self) -> None:
        if self.other_spelling and not self.has_equal:
            sys.exit(
                f"`{self.name}` has `{self.other_spelling[:80]}` but no `{self.wanted[:80]}`; "
                "spell it as the table does, or compare with == or !=="
            )

    def is_same_amount(self, value: Any, place: str) -> bool:
        text = cell(value).strip()
        if not self.is_amount or not (isinstance(value, Number) or AMOUNT.fullmatch(text)):
            return False
        # The decimal mark is asked for only where the answer depends on it.
        if self.number not in (read_with_mark(text, "."), read_with_mark(text, ",")):
            return False
        number = self.notation.read(value, place)
        if number is None and not self.notation.decimal:
            refuse_value(place, self.name, value)
        return number == self.number


class SortColumn:
    """Collects one column of the rows, as only all of it tells how it is to be compared."""

    def __init__(self, order: str, table: Table, notation: Notation) -> None:
        self.index = table.index(order.removeprefix("-").removesuffix(":text"))
        self.name = table.columns[self.index]
        self.is_descending = order.startswith("-")
        self.is_text = order.endswith(":text")
        self.notation = notation
        self.values: list[Any] = []

    def sort(self, positions: list[int], places: list[str]) -> list[int]:
        texts = [cell(value).strip() for value in self.values]
        keys = self.keys(texts, places)
        filled = [position for position in positions if texts[position]]
        filled.sort(key=keys.__getitem__, reverse=self.is_descending)
        return filled + [position for position in positions if not texts[position]]

    def keys(self, texts: list[str], places: list[str]) -> list[Any]:
        if all(ISO_DATE.fullmatch(text) for text in texts if text):
            return [text.replace("T", " ") for text in texts]
        if self.is_text or not any(
            NUMBER.fullmatch(text) or FIGURE.fullmatch(text) for text in texts
        ):
            return [text.casefold() for text in texts]
        numbers = list(map(self.notation.read, self.values, places))
        unread = [at for at, number in enumerate(numbers) if number is None and texts[at]]
        if unread:
            at = next((at for at in unread if not ISO_DATE.fullmatch(texts[at])), unread[0])
            refuse_value(places[at], self.name, texts[at], f", or sort by {self.name}:text")
        return numbers


def as_json_number(value: Any, name: str, place: str, notation: Notation) -> Number | None:
    text = cell(value).strip()
    if not text:
        return None
    if not JSON_NUMBER.fullmatch(text) or notation.read(value, place) != Decimal(text):
        sys.exit(f"{place}: `{text[:80]}` in `{name}` cannot be a JSON number as it is typed")
    return Number(text)


def refuse_value(place: str, name: str, value: Any, way_out: str = "") -> NoReturn:
    sys.exit(
        f"{place}: `{cell(value)[:80]}` in `{name}` cannot be compared, as that takes all plain "
        f"numbers or all ISO dates; mend it, or give decimal as . or , for 1.234,5{way_out}"
    )
