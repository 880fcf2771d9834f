"""Open a file as text, for the bundled skills.

A skill may read this folder because its SKILL.md names it as `../shared/`.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

DOCUMENTS = {
    "a PDF": (".pdf",),
    "a Word document": (".doc", ".docx", ".odt", ".rtf"),
    "an Excel workbook": (".xls", ".xlsm", ".xlsx", ".ods"),
    "a PowerPoint deck": (".ppt", ".pptx", ".odp"),
    "an image": (".gif", ".jpeg", ".jpg", ".png", ".webp"),
    "an archive": (".gz", ".zip"),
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
    # The standard library's one reader of marks. Its other answers are guesses.
    codec = json.detect_encoding(first_bytes(file))
    return codec if codec in ("utf-8-sig", "utf-16", "utf-32") else ""


def refuse_documents(file: str) -> None:
    """No encoding would help with these, and some PDFs would pass for text, whatever their name."""
    suffix = ".pdf" if first_bytes(file).startswith(b"%PDF-") else Path(file).suffix.lower()
    for kind, suffixes in DOCUMENTS.items():
        if suffix in suffixes:
            sys.exit(f"{file} is {kind}, not plain text; export its content as text or CSV first")


def first_bytes(file: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            return stream.read(8)
    except OSError as error:
        sys.exit(f"cannot read {file}: {error.strerror}")
