"""Open a file as text.

A skill can read only its own folder, so each that reads text has a copy of this file. A test keeps
the copies equal, and their names differ because mypy refuses two modules of one name.
"""

from __future__ import annotations

import codecs
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

# UTF-32 comes first, as its little-endian mark starts with that of UTF-16.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
SIGNATURES = {
    b"%PDF-": "a PDF",
    b"{\\rtf": "an RTF document",
    b"PK\x03\x04": "a ZIP archive",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG\r\n": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
}
OFFICE_FILES = {
    ".doc": "a Word document",
    ".docx": "a Word document",
    ".xls": "an Excel workbook",
    ".xlsx": "an Excel workbook",
    ".ppt": "a PowerPoint deck",
    ".pptx": "a PowerPoint deck",
}
ENCODING_HINT = "give `encoding`, such as gb18030 (Chinese), cp1252 (Western) or utf-16-le"


@contextmanager
def open_text(file: str, encoding: str = "", newline: str | None = None) -> Iterator[TextIO]:
    """Decode by the byte-order mark, else as `encoding`, else as UTF-8. Nothing is guessed."""
    refuse_documents(file)
    marked = marked_encoding(file)
    codec = marked or encoding or "UTF-8"
    try:
        "".encode(codec)
    except (LookupError, ValueError):
        sys.exit(f"`{encoding}` is not a known encoding; {ENCODING_HINT}")
    try:
        with open(file, encoding=codec, newline=newline) as stream:
            # A first pass finds a fault before the caller has acted on any of the text.
            while block := stream.read(1 << 20):
                if "\0" in block:
                    sys.exit(
                        f"{file} has a NUL character when read as {codec}; "
                        f"remove it or, if the file is text of another kind, {ENCODING_HINT}"
                    )
    except UnicodeError:
        if marked:
            sys.exit(f"{file} is not the {marked} text that its byte-order mark says; save it anew")
        sys.exit(f"{file} is not {codec} text; if it is text, {ENCODING_HINT}")
    with open(file, encoding=codec, newline=newline) as stream:
        yield stream


def marked_encoding(file: str) -> str:
    """The codec that the file's byte-order mark names, if it has one."""
    start = first_bytes(file)
    for mark, codec in MARKS.items():
        if start.startswith(mark):
            return codec
    return ""


def refuse_documents(file: str) -> None:
    """No encoding would help with these, and some PDFs would pass for text."""
    start = first_bytes(file)
    for signature, kind in SIGNATURES.items():
        if start.startswith(signature):
            if kind in ("a ZIP archive", "an Office document"):
                kind = OFFICE_FILES.get(Path(file).suffix.lower(), kind)
            sys.exit(f"{file} is {kind}, not plain text; export its content as text or CSV first")


def first_bytes(file: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            return stream.read(8)
    except OSError as error:
        sys.exit(f"cannot read {file}: {error.strerror}")
