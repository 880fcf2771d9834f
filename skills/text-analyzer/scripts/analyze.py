"""Print the statistics of a UTF-8 text as JSON.

With no argument, stdin holds {"file": "NAME"}.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

WORDS_A_MINUTE = 200
CHARACTERS_A_MINUTE = 300

UNSPACED = "\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
TERM = re.compile(rf"[^\W\d_{UNSPACED}]{{3,}}|(?=([{UNSPACED}]{{2}}))")
SENTENCE_END = re.compile(r"[.!?](?=[\"')\u201d]?(?:\s|$))|[\u3002\uff01\uff1f]|\n[ \t]*\n")
COMMON_WORD = re.compile(
    "the|and|for|are|but|not|you|all|can|was|were|has|have|had|its|with|that|this|from|they"
)


def count_spaced_words(text: str) -> int:
    """Count the words between spaces. Punctuation beside Chinese is no word."""
    count = 0
    for token in text.split():
        parts = UNSPACED_CHARACTER.split(token)
        count += 1 if len(parts) == 1 else sum(map(has_letters, parts))
    return count


def has_letters(text: str) -> bool:
    return any(character.isalnum() for character in text)


def frequent_terms(text: str) -> dict[str, int]:
    """The five most frequent words, where a pair of Chinese characters stands for a word."""
    terms = (match.group(1) or match.group() for match in TERM.finditer(text.lower()))
    return dict(Counter(term for term in terms if not COMMON_WORD.fullmatch(term)).most_common(5))


def analyze(text: str) -> dict[str, object]:
    spaced = count_spaced_words(text)
    unspaced = len(UNSPACED_CHARACTER.findall(text))
    return {
        "words": spaced + unspaced,
        "reading_time_minutes": round(spaced / WORDS_A_MINUTE + unspaced / CHARACTERS_A_MINUTE, 1),
        "characters": len(text),
        "sentences": sum(map(has_letters, SENTENCE_END.split(text))),
        "paragraphs": sum(1 for block in re.split(r"\n\s*\n", text) if block.strip()),
        "lines": len(text.splitlines()),
        "frequent_words": frequent_terms(text),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="the text file, or - for stdin")
    name = parser.parse_args().file
    try:
        name = name or json.load(sys.stdin)["file"]
    except (ValueError, KeyError, TypeError):
        parser.error("name a file")
    try:
        text = sys.stdin.read() if name == "-" else Path(name).read_text(encoding="utf-8-sig")
    except OSError as error:
        sys.exit(f"cannot read {name}: {error.strerror}")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        sys.exit(f"{name} is not UTF-8 text; save it as UTF-8")
    print(json.dumps(analyze(text), ensure_ascii=False))


if __name__ == "__main__":
    main()
