"""Search through the SearXNG server that HIVE_SEARCH_URL names."""

from __future__ import annotations

import json
import os
import sys
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode, urlsplit

MAX_BYTES = 5_000_000
HINTS = {
    403: "; add json to search.formats in its settings.yml",
    404: "; check HIVE_SEARCH_URL",
    429: "; its limiter is refusing requests",
}


def address(fields: dict[str, str]) -> str:
    """No message repeats the address, which may hold a token."""
    server = os.environ.get("HIVE_SEARCH_URL", "").strip()
    if not server:
        sys.exit("set HIVE_SEARCH_URL to a SearXNG server's address, and grant it and the network")
    parts = urlsplit(server)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username is not None:
        sys.exit("HIVE_SEARCH_URL must be an http:// or https:// address with no user name")
    path = parts.path.rstrip("/").removesuffix("/search") + "/search"
    query = urlencode({**dict(parse_qsl(parts.query)), **fields})
    return parts._replace(path=path, query=query, fragment="").geturl()


def ask(fields: dict[str, str]) -> Any:
    headers = {"User-Agent": "hive-web-search/1.0", "Accept": "application/json"}
    try:
        request = urllib.request.Request(address(fields), headers=headers)
        with urllib.request.urlopen(request, timeout=20) as response:
            return json.loads(response.read(MAX_BYTES).decode("utf-8-sig"))
    except HTTPError as error:
        sys.exit(f"the search server answered {error.code}{HINTS.get(error.code, '')}")
    except OSError as error:
        reason = getattr(error, "reason", error)
        sys.exit(f"cannot reach the search server: {reason}")
    except (ValueError, HTTPException):
        sys.exit("the search gave no JSON; check that HIVE_SEARCH_URL names a SearXNG server")


def brief(value: object, length: int) -> str:
    return " ".join(str(value or "").split())[:length]


def search_web(
    query: str, limit: float = 8, page: float = 1, language: str = "", time_range: str = ""
) -> dict[str, object]:
    if not query.strip():
        sys.exit("the query is empty")
    if limit not in range(1, 21) or page not in range(1, 101):
        sys.exit("limit is a whole number from 1 to 20, and page from 1 to 100")
    if time_range not in ("", "day", "month", "year"):
        sys.exit("time_range is day, month or year")
    fields = {"q": query, "format": "json", "pageno": str(int(page))}
    fields.update(language=language, time_range=time_range)
    answer = ask({name: value for name, value in fields.items() if value})
    try:
        results = [
            {
                "title": brief(result.get("title"), 200),
                "url": brief(result["url"], 2000),
                "snippet": brief(result.get("content"), 500),
            }
            for result in answer["results"]
            if result.get("url")
        ]
        failed = [brief(": ".join(pair), 100) for pair in answer.get("unresponsive_engines", [])]
    except (AttributeError, KeyError, TypeError):
        sys.exit("the answer is not SearXNG's; check HIVE_SEARCH_URL")
    return {"query": query, "results": results[: int(limit)], "failed_engines": failed[:20]}
