"""Fetch a web page as readable text."""

from __future__ import annotations

import contextlib
import re
import string
import sys
import urllib.request
from html.parser import HTMLParser
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urldefrag, urljoin, urlsplit

MAX_BYTES = 2_000_000
MAX_LINKS = 50
MAX_URL = 500
HIDDEN = {"script", "style", "template", "svg", "title"}
BLOCK = re.compile(
    "p|div|br|hr|h[1-6]|[ou]l|li|d[ldt]|table|tr|pre|blockquote|section|article|main|nav|aside"
    "|header|footer|form|option|figure|figcaption|details|summary|address"
)
META_CHARSET = re.compile(rb"""<meta\s[^>]*?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# On the web, these labels stand for wider encodings than Python's of the same name.
CODECS = {"utf-8": "utf-8-sig", "gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252"}


class WebOnly(urllib.request.BaseHandler):
    """Sees each request, so each redirect too: urllib alone would follow one to ftp."""

    def default_open(self, request: urllib.request.Request) -> None:
        if request.type not in ("http", "https"):
            sys.exit(f"only http and https are fetched, not {request.type}")


class Page(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.base = url
        self.title = ""
        self.pieces: list[str] = []
        self.links: dict[str, str] = {}
        self.link: str | None = None
        self.hidden: list[str] = []
        self.in_pre = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in HIDDEN:
            self.hidden.append(tag)
        if self.hidden:
            return
        if BLOCK.fullmatch(tag):
            self.end_line()
        self.in_pre |= tag == "pre"
        if tag == "li":
            self.pieces.append("- ")
        elif tag in ("td", "th") and not self.at_line_start():
            self.pieces.append(" | ")
        elif tag in ("a", "base"):
            self.link = None
            href = (dict(attrs).get("href") or "").strip()
            # One malformed link should not cost the page.
            with contextlib.suppress(ValueError):
                self.take_link(tag, href)

    def take_link(self, tag: str, href: str) -> None:
        url = urldefrag(urljoin(self.base, href)).url
        if href[:1] in ("", "#") or not url.startswith(("http://", "https://")):
            return
        if tag == "base":
            self.base = url
        elif len(url) <= MAX_URL and not self.links.get(url, "").strip():
            self.link, self.links[url] = url, ""

    def handle_endtag(self, tag: str) -> None:
        if tag in self.hidden:
            del self.hidden[self.hidden.index(tag) :]
        elif tag == "a":
            self.link = None
        elif BLOCK.fullmatch(tag) and not self.hidden:
            self.in_pre &= tag != "pre"
            self.end_line()

    def handle_data(self, data: str) -> None:
        if self.hidden == ["title"]:
            self.title += data
        if self.hidden:
            return
        if self.link:
            self.links[self.link] += data
        if not self.in_pre:
            data = re.sub(r"\s+", " ", data)
            if self.at_line_start() or self.pieces[-1].endswith(" "):
                data = data.lstrip()
        if data:
            self.pieces.append(data)

    def at_line_start(self) -> bool:
        return not self.pieces or self.pieces[-1].endswith("\n")

    def end_line(self) -> None:
        if not self.at_line_start() and self.pieces[-1] != "- ":
            self.pieces[-1] = self.pieces[-1].rstrip() + "\n"


def address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        sys.exit("url must start with http:// or https:// and a host")
    if parts.username is not None:
        sys.exit("a url with credentials is not fetched")
    host = parts.netloc.encode("idna").decode()
    return quote(parts._replace(netloc=host).geturl(), safe=string.punctuation)


def one_line(text: str) -> str:
    return " ".join(text.split())[:200]


def fetch_page(url: str, start: float = 0, max_characters: float = 10_000) -> dict[str, object]:
    if start < 0 or not 1 <= max_characters <= 100_000:
        sys.exit("start is 0 or more, and max_characters is from 1 to 100000")
    try:
        request = urllib.request.Request(address(url), headers={"User-Agent": "hive-web-fetch/1.0"})
        with urllib.request.build_opener(WebOnly).open(request, timeout=20) as response:
            kind = response.headers.get_content_type()
            if not kind.startswith("text/") and not kind.endswith(("json", "xml")):
                sys.exit(f"{url} is {kind}, not a page of text")
            raw = response.read(MAX_BYTES + 1)
    except HTTPError as error:
        sys.exit(f"{url} answered {error.code} {one_line(error.reason)}")
    except OSError as error:
        reason = getattr(error, "reason", error)
        sys.exit(f"cannot fetch {url}: {reason}")
    except (ValueError, HTTPException) as error:
        sys.exit(f"cannot fetch {url}: {one_line(str(error))}")
    if response.headers.get("Content-Encoding", "").lower() in ("gzip", "deflate", "br", "zstd"):
        sys.exit(f"{url} came compressed, though it was asked for plain")

    meta = META_CHARSET.search(raw[:4096]) if "html" in kind else None
    charset = response.headers.get_content_charset(meta[1].decode().lower() if meta else "utf-8")
    try:
        text = raw[:MAX_BYTES].decode(CODECS.get(charset, charset), errors="replace")
    except LookupError:
        sys.exit(f"{url} declares the unknown charset {charset}")
    page = Page(response.url)
    if "html" in kind:
        page.feed(text)
        page.close()
        text = "".join(page.pieces).rstrip()
    end = int(start) + int(max_characters)
    links = list(page.links.items())[:MAX_LINKS]
    return {
        "url": response.url,
        "title": one_line(page.title),
        "next_start": end if end < len(text) else None,
        "truncated": len(raw) > MAX_BYTES or bool(response.length),
        "text": text[int(start) : end],
        "links": [{"text": one_line(label), "url": link} for link, label in links],
    }
