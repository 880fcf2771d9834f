# /// script
# requires-python = ">=3.9"
# dependencies = ["black>=25.1,<26"]  # One year's releases share one style.
# ///
"""Format a Python file in place with Black.

With no argument, stdin holds {"file": "NAME", "line_length": 88, "check": false}.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path

import black

sys.path.append(str(Path(__file__).resolve().parents[2] / "shared"))
from text_files import marked_encoding, open_text, refuse_documents

# A script cannot tell a copy from the user's own file.
NOTE = (
    "Only the file at this path changed. If it was copied there, as an attached file is, "
    "the original is as it was; to change that, make its folder the workdir."
)


def format_python(
    file: str, line_length: float = 88, check: bool = False, encoding: str = ""
) -> dict[str, object]:
    if line_length not in range(20, 401):
        sys.exit("line_length is a whole number from 20 to 400")
    path = Path(file).resolve()
    refuse_documents(file)
    # JSON and much else would parse as Python, and come out damaged.
    if path.suffix not in ("", ".py", ".pyi", ".pyw"):
        sys.exit(f"{file} is not a Python file; for other languages there is tidy_whitespace")
    with open_text(file, encoding) as stream:
        source = stream.read()
        newline = "\r\n" if stream.newlines == "\r\n" else "\n"
    mode = black.Mode(line_length=int(line_length), is_pyi=path.suffix == ".pyi")
    try:
        formatted = black.format_file_contents(source, fast=False, mode=mode)
    except black.NothingChanged:
        return {"file": file, "changed": False}
    except Exception as error:  # Black's parser and its safety check share no narrower class.
        sys.exit(f"{file} is left as it was: {str(error)[:500]}")
    if check:
        return {"file": file, "changed": True}
    # The file keeps its encoding, which a comment in it may declare.
    codec = marked_encoding(file) or encoding or "utf-8"
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(formatted.replace("\n", newline).encode(codec))
    shutil.copymode(path, draft)
    draft.replace(path)
    return {"file": file, "changed": True, "path": str(path), "note": NOTE}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="the Python file")
    parser.add_argument("--line-length", type=int, default=88)
    parser.add_argument("--check", action="store_true", help="only say whether it would change")
    parser.add_argument("--encoding", default="", help="of a file that is not UTF-8")
    params = vars(parser.parse_args())
    if not params["file"] and not sys.stdin.isatty():
        try:
            params.update(json.load(sys.stdin))
        except (ValueError, TypeError):
            parser.error("name a file")
    if not params["file"]:
        parser.error("name a file")
    try:
        print(json.dumps(format_python(**params), ensure_ascii=False))
    except OSError as error:
        sys.exit(f"cannot format {params['file']}: {error.strerror}")


if __name__ == "__main__":
    main()
