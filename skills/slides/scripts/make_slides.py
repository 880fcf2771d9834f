# /// script
# requires-python = ">=3.9"
# dependencies = ["python-pptx>=1.0.2,<2"]
# ///
"""Build a .pptx from a Markdown outline.

With no argument, stdin holds {"file": "NAME", "output": "NAME.pptx", "overwrite": false}.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.lang import MSO_LANGUAGE_ID
from pptx.oxml.ns import qn
from pptx.util import Inches, Pt

sys.path.append(str(Path(__file__).resolve().parents[2] / "shared"))
from text_files import open_text

HEADING = re.compile(r"(#{1,6})\s+(.*?)(?:\s+#+)?")
ITEM = re.compile(r"( *)(?:[-*+]|(\d{1,4})[.)]) +(.*)")
RULE = re.compile(r"[-*_ ]{3,}")
FRONTMATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)
INLINE = re.compile(
    r"`(?P<code>[^`]+)`|\*\*(?P<bold>.+?)\*\*|(?<![\w*])\*(?P<italic>[^*\s][^*]*?)\*"
    r"|(?<!!)\[(?P<link>[^\]]+)\]\((?P<url>https?://[^)\s]+)\)"
)
HAN = re.compile("[\u4e00-\u9fff]")
KANA = re.compile("[\u3041-\u30ff]")
CODE_FONT = "Courier New"
MAX_LEVEL = 4
ROWS_THAT_FIT = 11
COLUMNS_THAT_FIT = 80


@dataclass
class Line:
    kind: str
    text: str
    level: int = 0
    number: int = 1


@dataclass
class Slide:
    title: str
    is_top: bool
    lines: list[Line] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def parse(text: str) -> list[Slide]:
    slides: list[Slide] = []
    indents: list[int] = []
    fence = ""
    # Blank lines in its place keep the line numbers true.
    text = FRONTMATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, raw in enumerate(text.expandtabs(4).splitlines(), 1):
        line = raw.strip()
        if fence and line.startswith(fence):
            fence = ""
        elif fence:
            slides[-1].lines.append(Line("code", raw))
        elif not line or RULE.fullmatch(line):
            continue
        elif heading := HEADING.fullmatch(line):
            slides.append(Slide(heading[2], heading[1] == "#"))
            indents = []
        elif not slides:
            sys.exit(f"line {number} is on no slide; start with a heading, such as `# Title`")
        elif opening := re.fullmatch(r"(`{3,}|~{3,})[^`]*", line):
            fence = opening[1]
        elif line.startswith(">"):
            slides[-1].notes.append(line[1:].strip())
        elif item := ITEM.fullmatch(raw.rstrip()):
            indents = [indent for indent in indents if indent < len(item[1])] + [len(item[1])]
            level = min(len(indents) - 1, MAX_LEVEL)
            kind = "numbered" if item[2] else "bullet"
            slides[-1].lines.append(Line(kind, item[3], level, max(int(item[2] or 1), 1)))
        else:
            slides[-1].lines.append(Line("plain", line))
    if fence:
        sys.exit(f"the code on slide {len(slides)} has no closing {fence}")
    if not slides:
        sys.exit("the outline is empty; start with a heading, such as `# Title`")
    return slides


def add_run(paragraph: Any, text: str, style: str | None = None, url: str | None = None) -> None:
    if not text:
        return
    run = paragraph.add_run()
    run.text = text
    if style in ("bold", "italic"):
        setattr(run.font, style, True)
    elif style == "code":
        run.font.name = CODE_FONT
    if url:
        run.hyperlink.address = url
    # The language picks the theme's font and the rules for breaking lines.
    if KANA.search(text):
        run.font.language_id = MSO_LANGUAGE_ID.JAPANESE
    elif HAN.search(text):
        run.font.language_id = MSO_LANGUAGE_ID.SIMPLIFIED_CHINESE


def add_text(paragraph: Any, text: str) -> None:
    done = 0
    for match in INLINE.finditer(text):
        add_run(paragraph, text[done : match.start()])
        style = next(name for name, part in match.groupdict().items() if part)
        add_run(paragraph, match[style], style, match["url"])
        done = match.end()
    add_run(paragraph, text[done:])


def fill(frame: Any, lines: list[Line]) -> None:
    starts: dict[int, int] = {}
    for index, line in enumerate(lines):
        paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
        paragraph.level = line.level
        # PowerPoint counts on only while each item names the same first number.
        depth = line.level + (line.kind == "numbered")
        starts = {level: start for level, start in starts.items() if level < depth}
        # python-pptx has no call for a paragraph's bullet.
        style = paragraph._p.get_or_add_pPr()
        if line.kind == "numbered":
            start = str(starts.setdefault(line.level, line.number))
            numbering = {"type": "arabicPeriod", "startAt": start}
            style.append(style.makeelement(qn("a:buAutoNum"), numbering))
        elif line.kind != "bullet":
            style.attrib.update({"marL": "0", "indent": "0"})
            style.append(style.makeelement(qn("a:buNone"), {}))
        if line.kind == "code":
            add_run(paragraph, line.text or " ", "code")
        else:
            add_text(paragraph, line.text)
        for run in paragraph.runs:
            run.font.size = Pt(18 if line.kind == "code" else 24 - 2 * line.level)


def wide_deck() -> Any:
    """The built-in template is 4:3, so its placeholders are stretched with the page."""
    deck: Any = Presentation()
    shapes = [shape for page in (deck.slide_master, *deck.slide_layouts) for shape in page.shapes]
    boxes = [(it.left * 4 // 3, it.top, it.width * 4 // 3, it.height) for it in shapes]
    for shape, box in zip(shapes, boxes):
        shape.left, shape.top, shape.width, shape.height = box
    deck.slide_width = Inches(40 / 3)
    deck.element.sldSz.attrib.pop("type", None)
    return deck


def warnings(slides: list[Slide]) -> list[str]:
    found = []
    for number, slide in enumerate(slides, 1):
        widths = (len(line.text) + len(HAN.findall(line.text)) for line in slide.lines)
        if sum(width // COLUMNS_THAT_FIT + 1 for width in widths) > ROWS_THAT_FIT:
            found.append(f"slide {number} may overflow; split it")
        if any(it.kind != "code" and re.search(r"^\||!\[", it.text) for it in slide.lines):
            found.append(f"slide {number} has a table or image, which stays as Markdown")
    return found[:20]


def make_slides(file: str, output: str | None, overwrite: bool, encoding: str) -> dict[str, object]:
    with open_text(file, encoding) as stream:
        slides = parse(stream.read())
    target = Path(output) if output else Path(file).with_suffix(".pptx")
    if target.suffix.lower() != ".pptx":
        sys.exit("output must end in .pptx")
    if target.exists() and not overwrite:
        sys.exit(f"{target} exists; name another output, or set overwrite")
    deck = wide_deck()
    deck.core_properties.title = slides[0].title[:255]
    deck.core_properties.last_modified_by = deck.core_properties.comments = ""
    for slide in slides:
        is_cover = slide.is_top and all(line.kind == "plain" for line in slide.lines)
        page = deck.slides.add_slide(deck.slide_layouts[0 if is_cover else 1])
        add_text(page.shapes.title.text_frame.paragraphs[0], slide.title)
        body = page.placeholders[1]
        fill(body.text_frame, slide.lines)
        if not slide.lines:
            body.element.getparent().remove(body.element)
        if slide.notes:
            page.notes_slide.notes_text_frame.text = "\n".join(slide.notes)
    draft = target.with_name(f".{target.name}.part")
    deck.save(str(draft))
    draft.replace(target)
    return {"file": str(target), "slides": len(slides), "warnings": warnings(slides)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="the Markdown outline")
    parser.add_argument("--output", help="the deck; by default, the outline's name with .pptx")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing deck")
    parser.add_argument("--encoding", default="", help="of an outline that is not UTF-8")
    params = vars(parser.parse_args())
    if not params["file"] and not sys.stdin.isatty():
        try:
            params.update(json.load(sys.stdin))
        except (ValueError, TypeError):
            parser.error("name a file")
    if not params["file"]:
        parser.error("name a file")
    try:
        print(json.dumps(make_slides(**params), ensure_ascii=False))
    except OSError as error:
        sys.exit(f"cannot use {error.filename}: {error.strerror}")


if __name__ == "__main__":
    main()
