"""The processor's cores. llama.cpp runs one thread on each, however many a core can hold."""

import os
from contextlib import suppress
from math import ceil
from pathlib import Path


def linux_cores(root: Path) -> int | None:
    """Those that this process may use, within a container's share of their time."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    counts = []
    with suppress(OSError):
        paths = (root / f"sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list" for number in allowed)
        counts.append(len({path.read_bytes() for path in paths}))
    with suppress(OSError, ValueError, ZeroDivisionError):  # with no limit, the quota is `max`
        quota, period = map(int, (root / "sys/fs/cgroup/cpu.max").read_bytes().split())
        counts.append(ceil(quota / period))
    return min(filter(None, counts), default=None)
