"""Show and commit what is staged in the work folder's repository."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

TYPES = "feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert"
HEADER = re.compile(rf"(?:{TYPES})(?:\([^()\s]+\))?!?: \S.*")
AUTHOR = re.compile(r"([^<>\n]*[^<>\s]) *<([^<>\s]+@[^<>\s]+)>")
MAX_HEADER = 72
MAX_FILES = 100
MAX_DIFF = 12_000
DIFF = ("diff", "--cached", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")


def run(*args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    # Git alone would climb to a repository above the work folder.
    if not Path(".git").exists():
        sys.exit("the work folder is not the top of a git repository; name one as the workdir")
    # With no identity set, git alone would make one up from the host's name.
    command = ["git", "-c", "user.useConfigOnly=true", "-c", "core.quotePath=false", *args]
    try:
        return subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        sys.exit(f"cannot start git: {error.strerror}")


def git(*args: str, stdin: str = "") -> str:
    done = run(*args, stdin=stdin)
    if done.returncode:
        sys.exit(f"git {args[0]} failed: {(done.stdout + done.stderr).strip()[-2000:]}")
    return done.stdout


def staged_files() -> list[dict[str, object]]:
    rows = (row.split("\t", 2) for row in git(*DIFF, "--numstat", "-z").split("\0") if row)
    return [
        {"path": path, "binary": True}
        if added == "-"
        else {"path": path, "added": int(added), "removed": int(removed)}
        for added, removed, path in rows
    ]


def check_commit_message(message: str) -> dict[str, bool]:
    header, *rest = message.strip().splitlines() or [""]
    if not HEADER.fullmatch(header):
        sys.exit(f"the message must start with `type(scope): subject`, where type is {TYPES}")
    if len(header) > MAX_HEADER:
        sys.exit(f"the first line has {len(header)} characters; the limit is {MAX_HEADER}")
    if header.rstrip().endswith((".", "。")):
        sys.exit("the first line must not end with a full stop")
    if rest and rest[0].strip():
        sys.exit("a blank line must follow the first line")
    return {"valid": True}


def settle_identity(author: str | None) -> None:
    if author is not None:
        match = AUTHOR.fullmatch(author.strip())
        if not match:
            sys.exit("author has the form `Name <email>`")
        has_committer = run("var", "GIT_COMMITTER_IDENT").returncode == 0
        for role in ["AUTHOR"] if has_committer else ["AUTHOR", "COMMITTER"]:
            os.environ[f"GIT_{role}_NAME"], os.environ[f"GIT_{role}_EMAIL"] = match.groups()
    if run("var", "GIT_AUTHOR_IDENT").returncode:
        sys.exit(
            "git has no identity; give the parameter author, as 'Name <email>', "
            "or set user.name and user.email with `git config`"
        )


def show_staged() -> dict[str, object]:
    branch = git("branch", "--show-current").strip()
    files, diff = staged_files(), git(*DIFF)
    return {
        "branch": branch or None,
        "summary": git(*DIFF, "--shortstat").strip() or "nothing is staged",
        "files": files[:MAX_FILES],
        "truncated": len(files) > MAX_FILES or len(diff) > MAX_DIFF,
        "diff": diff[:MAX_DIFF],
    }


def commit_staged(message: str, author: str | None = None) -> dict[str, object]:
    message = message.replace("\r\n", "\n").strip()
    check_commit_message(message)
    if Path(git("rev-parse", "--git-path", "MERGE_HEAD").strip()).exists():
        sys.exit("a merge is under way; finish or abort it with git first")
    files = staged_files()
    if not files:
        sys.exit("nothing is staged; choose the changes with `git add` first")
    settle_identity(author)
    git("commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=message)
    shown = git("log", "-1", "--no-show-signature", "--format=%H%x00%an <%ae>%x00%s")
    commit, author, subject = shown.strip().split("\0")
    return {"commit": commit, "author": author, "subject": subject, "files": len(files)}
