"""Where the files are unless a flag says otherwise."""

from pathlib import Path

DATASET = Path("data/models.json")
OVERRIDES_NAME = "overrides.json"
HISTORY_NAME = "changes.jsonl"
ABSENT_NAME = "absent.json"
SLIM_ENDING = ".slim.json"
