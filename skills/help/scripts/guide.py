"""Print the guide to Hive as a JSON string."""

import json
import sys
from pathlib import Path

params = json.loads(sys.stdin.read() or "{}")
name = "guide.zh.md" if params.get("language") == "zh" else "guide.md"
guide = Path(__file__).parent.parent / "references" / name

print(json.dumps(guide.read_text(encoding="utf-8")))
