"""Running the vendors' tools, and what they say of a GPU. A tool that is missing or fails says nothing."""

import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from scraper.common.text import printable

TIMEOUT_SECONDS = 10
MIB = 2**20

Run = Callable[[Sequence[str]], str]
"""Runs a command and gives its output, which is empty if it failed."""


@dataclass(frozen=True)
class DetectedGpu:
    name: str
    """As the tool prints it."""
    vendor: Literal["nvidia", "amd", "apple", "intel"]
    memory_bytes: int | None = None
    """Its own memory, or None if it has none or the tool doesn't say."""
    shared_bytes: int | None = None
    """How much of the RAM it may use, where the system says so."""
    is_unified: bool = False
    """Whether it is known to have no memory but the system's, as a Jetson is."""
    compute_capability: float | None = None
    target: str | None = None
    """ROCm's name for the chip, such as gfx1100."""
    mig_profile: str | None = None
    """Such as 1g.10gb, if this is one slice of the card."""
    doubt: str | None = None
    """What we can't tell, if that keeps us from planning for it."""


def run_tool(command: Sequence[str]) -> str:
    try:
        # Not subprocess.run, which waits without a limit for a killed tool that is stuck in its driver.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="locale",
            errors="replace",
        )
    except OSError:
        return ""
    try:
        return process.communicate(timeout=TIMEOUT_SECONDS)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return ""


def whole_number(value: object, unit: int = 1) -> int | None:
    """A positive number that a tool printed, times its unit. None for anything else, such as N/A."""
    match = re.fullmatch(r"[0-9]{1,15}", str(value).strip())
    return int(match[0]) * unit or None if match else None


def clean_name(printed: str) -> str:
    return printable(printed.strip(), 80)
