"""Validate, format, minify or query JSON."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "shared"))
from text_files import open_text

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{\[]\s*[}\]]|[{}\[\],:]|[^\s{}\[\],:]+')
PATH_STEP = re.compile(r'\["([^"]*)"\]|([^.\[\]]+)')


def read(file: str, encoding: str) -> str:
    if file == "-":
        return sys.stdin.read()
    with open_text(file, encoding) as stream:
        return stream.read()


def exact_integer(digits: str) -> int | str:
    """Keep as text an integer that 64 bits cannot hold, which a reader would round."""
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits


def parse(text: str) -> Any:
    """Parse strictly: Python alone would accept NaN and Infinity."""

    def refuse(constant: str) -> None:
        at = next(token.start() for token in TOKEN.finditer(text) if token.group() == constant)
        raise json.JSONDecodeError(f"{constant} is not a JSON value", text, at)

    try:
        return json.loads(text, parse_constant=refuse, parse_int=exact_integer)
    except RecursionError:
        sys.exit("the JSON is nested too deeply")


def parse_or_exit(text: str, file: str) -> Any:
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        ahead = text[error.pos : error.pos + 20]
        found = repr(ahead) if ahead else "the end"
        sys.exit(f"{file}:{error.lineno}:{error.colno}: {error.msg}, at {found}")


def lay_out(file: str, indent: int | None, encoding: str) -> str:
    """Change white space alone. Parsing and printing would round numbers and merge keys."""
    text = read(file, encoding)
    parse_or_exit(text, file)
    pieces: list[str] = []
    depth = 0
    for token in TOKEN.findall(text):
        depth += (token in "{[") - (token in "}]")
        new_line = "" if indent is None else "\n" + " " * (indent * depth)
        if token in ("{", "[", ","):
            pieces.append(token + new_line)
        elif token in ("}", "]"):
            pieces.append(new_line + token)
        elif token == ":":
            pieces.append(":" if indent is None else ": ")
        else:
            pieces.append(token if token.startswith('"') else "".join(token.split()))
    return "".join(pieces)


def write_copy(file: str, suffix: str, text: str, overwrite: bool) -> dict[str, str]:
    copy = Path(file).with_suffix(suffix)
    content = f"{text}\n".encode()
    if copy.exists() and not (copy.is_file() and (overwrite or copy.read_bytes() == content)):
        sys.exit(f"{copy} exists and differs; move it, or set overwrite")
    draft = copy.with_name(f".{copy.name}.part")
    draft.write_bytes(content)
    draft.replace(copy)
    return {"file": str(copy)}


def validate_json(file: str, encoding: str = "") -> dict[str, object]:
    try:
        parse(read(file, encoding))
    except json.JSONDecodeError as error:
        return {"valid": False, "error": error.msg, "line": error.lineno, "column": error.colno}
    return {"valid": True}


def format_json(
    file: str, indent: float = 2, encoding: str = "", overwrite: bool = False
) -> dict[str, str]:
    if indent not in range(17):
        sys.exit("indent is a whole number from 0 to 16")
    return write_copy(file, ".formatted.json", lay_out(file, int(indent), encoding), overwrite)


def minify_json(file: str, encoding: str = "", overwrite: bool = False) -> dict[str, str]:
    return write_copy(file, ".min.json", lay_out(file, None, encoding), overwrite)


def query_json(file: str, path: str, encoding: str = "") -> Any:
    value = parse_or_exit(read(file, encoding), file)
    for quoted, plain in PATH_STEP.findall(re.sub(r"^\$(?=[.\[]|$)", "", path)):
        step = quoted or plain
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            sys.exit(f"{file} has nothing at `{step}` in `{path}`")
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["validate", "format", "minify", "query"])
    parser.add_argument("file", help="the JSON file, or - for stdin")
    parser.add_argument("path", nargs="?", default="", help="for query, as in users[0].name")
    parser.add_argument("--encoding", default="", help="of a file that is not UTF-8")
    args = parser.parse_args()
    if args.action == "validate":
        verdict = validate_json(args.file, args.encoding)
        print(json.dumps(verdict))
        sys.exit(0 if verdict["valid"] else 1)
    elif args.action == "query":
        print(json.dumps(query_json(args.file, args.path, args.encoding), ensure_ascii=False))
    else:
        print(lay_out(args.file, 2 if args.action == "format" else None, args.encoding))


if __name__ == "__main__":
    main()
