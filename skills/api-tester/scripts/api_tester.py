"""Send one HTTP request and check its response."""

from __future__ import annotations

import json
import re
import string
import sys
import time
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

MAX_BYTES = 5_000_000
MAX_SHOWN = 4_000
MAX_HEADERS = 40
ABSENT: Any = object()


def address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        sys.exit("url must start with http:// or https:// and a host")
    if parts.username is not None:
        sys.exit("put credentials in an Authorization header, not in the url")
    host = parts.netloc.encode("idna").decode()
    return quote(parts._replace(netloc=host).geturl(), safe=string.punctuation)


def same(one: Any, other: Any) -> bool:
    """Compare as JSON does: Python alone would take true for 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def look_up(value: Any, path: str) -> Any:
    try:
        for step in re.findall(r"[^.\[\]]+", re.sub(r"^\$(?=[.\[]|$)", "", path)):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        return ABSENT
    return value


def brief(value: Any) -> str:
    return "missing" if value is ABSENT else json.dumps(value, ensure_ascii=False)[:200]


def check_fields(text: str, expected: dict[str, Any]) -> list[str]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        return [f"the body is not JSON: {error}"]
    found = {path: look_up(document, path) for path in expected}
    return [
        f"{path} is {brief(found[path])}, not {brief(value)}"
        for path, value in expected.items()
        if not same(found[path], value)
    ]


def send_request(
    url: str,
    method: str | None = None,
    headers: dict[str, Any] | None = None,
    body: str | None = None,
    json_body: Any = ABSENT,
    expect_status: float | None = None,
    expect_json: dict[str, Any] | None = None,
    timeout: float = 20,
) -> dict[str, object]:
    if not 0 < timeout <= 600:
        sys.exit("timeout is a number of seconds above 0 and up to 600")
    sent = {"User-Agent": "hive-api-tester/1.0"}
    if json_body is not ABSENT:
        if body is not None:
            sys.exit("give body or json_body, not both")
        body = json.dumps(json_body, ensure_ascii=False)
        sent["Content-Type"] = "application/json"
    for name, value in (headers or {}).items():
        sent[name] = value if isinstance(value, str) else json.dumps(value)

    # With no other handlers, a redirect or an error status comes back as it is.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    try:
        data = None if body is None else body.encode()
        verb = method.upper() if method else None
        request = urllib.request.Request(address(url), data, sent, method=verb)
        started = time.perf_counter()
        with opener.open(request, timeout=timeout) as response:
            raw = response.read(MAX_BYTES + 1)
        elapsed = time.perf_counter() - started
    except OSError as error:
        reason = getattr(error, "reason", error)
        sys.exit(f"the request failed: {reason}")
    except (ValueError, HTTPException) as error:
        sys.exit(f"the request failed: {str(error)[:300]}")

    charset = response.headers.get_content_charset("utf-8")
    try:
        text = raw.decode("utf-8-sig" if charset == "utf-8" else charset, errors="replace")
    except LookupError:
        sys.exit(f"status {response.status}, with a body in the unknown charset {charset}")
    failures = []
    if expect_status is None and response.status >= 400:
        failures.append(f"the status is {response.status}")
    elif expect_status is not None and response.status != expect_status:
        failures.append(f"the status is {response.status}, not {expect_status:g}")
    if len(raw) <= MAX_BYTES and response.length:
        failures.append(f"the body ends {response.length} bytes before its Content-Length")
    if expect_json and len(raw) > MAX_BYTES:
        failures.append(f"the body has over {MAX_BYTES} bytes, too many to check")
    elif expect_json:
        failures += check_fields(text, expect_json)
    names = list(dict.fromkeys(name.lower() for name in response.headers))[:MAX_HEADERS]
    report = {
        "passed": not failures,
        "failures": failures,
        "status": response.status,
        "elapsed_ms": round(elapsed * 1000, 1),
        "headers": {name: ", ".join(response.headers.get_all(name))[:300] for name in names},
        "truncated": len(text) > MAX_SHOWN,
        "body": text[:MAX_SHOWN],
    }
    if failures:
        sys.exit(json.dumps(report, ensure_ascii=False, indent=2))
    return report
