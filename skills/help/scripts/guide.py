"""Print the guide to Hive as a JSON string."""

import json
from pathlib import Path

GUIDE = Path(__file__).parent.parent / "references" / "guide.md"

print(json.dumps(GUIDE.read_text(encoding="utf-8")))
