"""Print the statistics of a text as JSON.

With no argument, stdin holds {"file": "NAME"}, and may name an "encoding".
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import TextIO

from text_decoding import open_text

WORDS_A_MINUTE = 200
CHARACTERS_A_MINUTE = 300

UNSPACED = "\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# Punctuation with no letter beside it, but Chinese on one side.
LOOSE_MARKS = re.compile(
    rf"[^\w\s](?:(?<=[{UNSPACED}].)[^\w\s]*(?![^\s{UNSPACED}])|(?<!\S.)[^\w\s]*(?=[{UNSPACED}]))"
)
# A pair with a particle in it is seldom a word.
PARTICLE = re.compile("[的了着把被是吗呢吧啊]")
TERM = re.compile(rf"[^\W\d_{UNSPACED}]{{3,}}|[{UNSPACED}]{{2,}}")
SENTENCE_END = re.compile(r"[.!?](?=[\"')\u201d]?(?:\s|$))|[\u3002\uff01\uff1f]|\n[ \t]*\n")
# A title never ends a sentence, and other short forms do not if it plainly goes on.
# The search starts from the point, which is many times faster than from each word.
ABBREVIATION_POINT = re.compile(
    r"\.(?=\s)(?:(?<=\b(?:Dr|Mr|Ms|vs)\.)|(?<=\b(?:Mrs|e\.g|i\.e)\.)|(?<=\bProf\.)"
    r"|(?=\s+[a-z\d])(?:(?<=\b[A-Za-z]\.[A-Za-z]\.)|(?<=\b(?:etc|Inc|Ltd|Fig)\.)))"
)
PARAGRAPH_END = re.compile(r"\n\s*\n")
# Ends where a cut splits no word, pair or blank line, and parts no point from what follows it.
SAFE_CUT = re.compile(rf"[^.\s]\s+(?=\S)|\.\s+(?=[A-Z])|[{UNSPACED}][，。](?=[{UNSPACED}])")
BLOCK_CHARACTERS = 1 << 16
COMMON_WORD = re.compile(
    "the|and|for|are|but|not|you|all|can|was|were|has|have|had|its|with|that|this|from|they"
)


def count_spaced_words(text: str) -> int:
    """Count the words between spaces. Punctuation beside Chinese is no word."""
    text = text.replace("_", "-")  # To a pattern, the underscore is a letter.
    return len(UNSPACED_RUN.sub(" ", text).split()) - len(LOOSE_MARKS.findall(text))


def has_letters(text: str) -> bool:
    return any(map(str.isalnum, text))


def count_terms(text: str, terms: Counter[str]) -> None:
    for term, count in Counter(TERM.findall(PARTICLE.sub(" ", text.lower()))).items():
        if UNSPACED_CHARACTER.match(term):
            for start in range(len(term) - 1):
                terms[term[start : start + 2]] += count
        else:
            terms[term] += count


def frequent_terms(terms: Counter[str]) -> dict[str, int]:
    """The five most frequent words, where a repeated pair of Chinese characters stands for one."""
    frequent: dict[str, int] = {}
    for term, count in terms.most_common():
        is_chance_pair = count == 1 and UNSPACED_CHARACTER.match(term)
        if not is_chance_pair and not COMMON_WORD.fullmatch(term):
            frequent[term] = count
        if len(frequent) == 5:
            break
    return frequent


def pieces(stream: TextIO) -> Iterator[str]:
    """The text in pieces that can be counted apart, so that it is never held whole."""
    held: list[str] = []
    while block := stream.read(BLOCK_CHARACTERS):
        if cut := SAFE_CUT.search(block):
            yield "".join(held) + block[: cut.end()]
            held = [block[cut.end() :]]
        else:
            held.append(block)
    yield "".join(held)


class SpanCounter:
    """Counts sentences, paragraphs or lines, which may run on from one piece into the next."""

    def __init__(self) -> None:
        self.ended = 0
        self.is_open = False

    def add(self, filled: list[bool]) -> None:
        """Takes whether each span of a piece holds something. The last has not ended yet."""
        filled[0] = filled[0] or self.is_open
        self.is_open = filled.pop()
        self.ended += sum(filled)

    def total(self) -> int:
        return self.ended + self.is_open


def analyze(stream: TextIO) -> dict[str, object]:
    spaced = unspaced = characters = 0
    sentences = SpanCounter()
    paragraphs = SpanCounter()
    lines = SpanCounter()
    terms: Counter[str] = Counter()
    for text in pieces(stream):
        spaced += count_spaced_words(text)
        unspaced += sum(map(len, UNSPACED_RUN.findall(text)))
        characters += len(text)
        sentences.add(list(map(has_letters, SENTENCE_END.split(ABBREVIATION_POINT.sub("", text)))))
        paragraphs.add([bool(block.strip()) for block in PARAGRAPH_END.split(text)])
        # The added letter stands alone if the piece ends with a line break.
        *ended, last = f"{text}x".splitlines()
        lines.add([True] * len(ended) + [last != "x"])
        count_terms(text, terms)
    return {
        "words": spaced + unspaced,
        "reading_time_minutes": round(spaced / WORDS_A_MINUTE + unspaced / CHARACTERS_A_MINUTE, 1),
        "characters": characters,
        "sentences": sentences.total(),
        "paragraphs": paragraphs.total(),
        "lines": lines.total(),
        "frequent_words": frequent_terms(terms),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="the text file, or - for stdin")
    parser.add_argument("--encoding", default="", help="of a file that is not UTF-8")
    params = vars(parser.parse_args())
    if not params["file"]:
        try:
            params.update(json.load(sys.stdin))
        except (ValueError, TypeError):
            parser.error("name a file")
    if not params["file"]:
        parser.error("name a file")
    if params["file"] == "-":
        statistics = analyze(sys.stdin)
    else:
        with open_text(params["file"], params["encoding"]) as stream:
            statistics = analyze(stream)
    print(json.dumps(statistics, ensure_ascii=False))


if __name__ == "__main__":
    main()
