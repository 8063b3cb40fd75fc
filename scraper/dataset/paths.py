"""Where the files are unless a flag says otherwise."""

import os
from pathlib import Path

DATASET = Path("data/models.json")
DATASET_VARIABLE = "MODEL_CENSUS_DATASET"
OVERRIDES_NAME = "overrides.json"
HISTORY_NAME = "changes.jsonl"
ABSENT_NAME = "absent.json"
LEFT_OUT_ENDING = ".left-out.json"
SLIM_ENDING = ".slim.json"


def named_by_environment() -> str | None:
    return os.getenv(DATASET_VARIABLE, "").strip() or None


def is_web_address(location: str | Path) -> bool:
    # A URL that went through `Path` has lost a slash.
    return str(location).strip().lower().startswith(("http:/", "https:/"))


def local_dataset() -> Path:
    """The default dataset for what needs a file. The environment may name a web address, which is none."""
    named = named_by_environment()
    if named is None or is_web_address(named):
        return DATASET
    path = Path(os.path.expanduser(named))  # noqa: PTH111 (pathlib's raises for an unknown user)
    return path / DATASET.name if named.endswith(("/", os.sep)) or path.is_dir() else path
