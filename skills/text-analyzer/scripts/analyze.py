"""Print the statistics of a text as JSON.

With no argument, stdin holds {"file": "NAME"}, and may name an "encoding".
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

sys.path.append(str(Path(__file__).resolve().parents[2] / "shared"))
from text_files import open_text

WORDS_A_MINUTE = 200
CHARACTERS_A_MINUTE = 300

UNSPACED = "\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# Punctuation with no letter beside it, but Chinese on one side.
LOOSE_MARKS = re.compile(
    rf"[^\w\s](?:(?<=[{UNSPACED}].)[^\w\s]*(?![^\s{UNSPACED}])|(?<!\S.)[^\w\s]*(?=[{UNSPACED}]))"
)
# These stand between phrases far more often than in one.
PARTICLE = re.compile("[的了着把被是吗呢吧啊]")
WORD = re.compile(rf"[^\W\d_{UNSPACED}]{{3,}}")
LIST_NUMBER = re.compile(r"^[ \t]*\d{1,2}\.(?=[ \t])", re.MULTILINE)
SENTENCE_END = re.compile(r"[.!?](?=[\"')\u201d]?(?:\s|$))|[\u3002\uff01\uff1f]|\n[ \t]*\n")
# A title never ends a sentence, and other short forms do not if it plainly goes on.
# The search starts from the point, which is many times faster than from each word.
ABBREVIATION_POINT = re.compile(
    r"\.(?=\s)(?:(?<=\b(?:Dr|Mr|Ms|vs)\.)|(?<=\b(?:Mrs|e\.g|i\.e)\.)|(?<=\bProf\.)"
    r"|(?=\s+[a-z\d])(?:(?<=\b[A-Za-z]\.[A-Za-z]\.)|(?<=\b(?:etc|Inc|Ltd|Fig)\.)))"
)
PARAGRAPH_END = re.compile(r"\n\s*\n")
# Ends where a cut splits no word, phrase or blank line, and parts no point from what follows it.
SAFE_CUT = re.compile(rf"[^.\s]\s+(?=\S)|(?<!\d)\.\s+(?=[A-Z])|[{UNSPACED}][，。](?=[{UNSPACED}])")
BLOCK_CHARACTERS = 1 << 16
SAMPLE_CHARACTERS = 30_000
LONGEST_PHRASE = 6
MOST_FREQUENT = 5
COMMON_WORD = re.compile(
    "the|and|for|are|but|not|you|all|can|was|were|has|have|had|its|with|that|this|from|they"
)


def count_spaced_words(text: str) -> int:
    """Count the words between spaces. Punctuation beside Chinese is no word."""
    text = text.replace("_", "-")  # To a pattern, the underscore is a letter.
    return len(UNSPACED_RUN.sub(" ", text).split()) - len(LOOSE_MARKS.findall(text))


def has_letters(text: str) -> bool:
    return any(map(str.isalnum, text))


def frequent_words(words: Counter[str]) -> dict[str, int]:
    rare = ((word, count) for word, count in words.most_common() if not COMMON_WORD.fullmatch(word))
    return dict(islice(rare, MOST_FREQUENT))


def find_phrases(text: str) -> list[str]:
    """Stretches of unspaced text that repeat, and that are no fragment of a longer one.

    A fragment has the same neighbour on one side wherever it stands.
    """
    counts: Counter[str] = Counter()
    before: defaultdict[str, set[str]] = defaultdict(set)
    after: defaultdict[str, set[str]] = defaultdict(set)
    for run, count in Counter(UNSPACED_RUN.findall(PARTICLE.sub(" ", text))).items():
        for start in range(len(run)):
            for end in range(start + 2, min(start + LONGEST_PHRASE, len(run)) + 1):
                phrase = run[start:end]
                counts[phrase] += count
                before[phrase].add(run[start - 1 : start] if start else "")
                after[phrase].add(run[end : end + 1])

    def is_free(neighbours: set[str]) -> bool:
        return "" in neighbours or len(neighbours) > 1

    repeated = (phrase for phrase, count in counts.most_common() if count > 1)
    free = (phrase for phrase in repeated if is_free(before[phrase]) and is_free(after[phrase]))
    return list(islice(free, 10 * MOST_FREQUENT))


class PhraseCounter:
    """Takes its phrases from the first unspaced text, and counts them in all of it."""

    def __init__(self) -> None:
        self.sample = ""
        self.counts: Counter[str] | None = None

    def add(self, text: str) -> None:
        if self.counts is not None:
            self.counts.update({phrase: text.count(phrase) for phrase in self.counts})
            return
        self.sample += " ".join(UNSPACED_RUN.findall(text) + [""])
        if len(self.sample) >= SAMPLE_CHARACTERS:
            self.counts = self.count_sample()

    def count_sample(self) -> Counter[str]:
        phrases = find_phrases(self.sample[:SAMPLE_CHARACTERS])
        return Counter({phrase: self.sample.count(phrase) for phrase in phrases})

    def most_frequent(self) -> dict[str, int]:
        counts = self.count_sample() if self.counts is None else self.counts
        return dict(counts.most_common(MOST_FREQUENT))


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
    words: Counter[str] = Counter()
    phrases = PhraseCounter()
    for piece in pieces(stream):
        # macOS may store an accent apart from its letter.
        text = unicodedata.normalize("NFC", piece)
        spaced += count_spaced_words(text)
        unspaced += sum(map(len, UNSPACED_RUN.findall(text)))
        characters += len(text)
        prose = ABBREVIATION_POINT.sub("", LIST_NUMBER.sub("", text))
        sentences.add(list(map(has_letters, SENTENCE_END.split(prose))))
        paragraphs.add([bool(block.strip()) for block in PARAGRAPH_END.split(text)])
        # The added letter stands alone if the piece ends with a line break.
        *ended, last = f"{text}x".splitlines()
        lines.add([True] * len(ended) + [last != "x"])
        words.update(WORD.findall(text.lower()))
        phrases.add(text)
    return {
        "words": spaced + unspaced,
        "reading_time_minutes": round(spaced / WORDS_A_MINUTE + unspaced / CHARACTERS_A_MINUTE, 1),
        "characters": characters,
        "sentences": sentences.total(),
        "paragraphs": paragraphs.total(),
        "lines": lines.total(),
        "frequent_words": frequent_words(words),
        "frequent_phrases": phrases.most_frequent(),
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
