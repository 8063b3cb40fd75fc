"""Commands as a person pastes them into a shell."""

import os
import re
from collections.abc import Iterable

from scraper.common.text import printable, shell_word
from scraper.plan.model import Model

Words = tuple[object, ...]  # a program, or an option with its values
IS_WINDOWS = os.name == "nt"
_PLAIN_ON_WINDOWS = re.compile(r"[\w:./\\-]+", re.ASCII)
# PowerShell acts on these between double quotes, and takes curly quotes for straight ones.
_ACTIVE_IN_POWERSHELL = re.compile("[`$\u201c\u201d\u201e]")


def join_command(options: Iterable[Words]) -> str:
    return " ".join(shell_word(str(word)) for option in options for word in option)


def join_local_command(options: Iterable[Words]) -> str:
    """For a program that runs on Windows too, and is then quoted for its shells."""
    if not IS_WINDOWS:
        return join_command(options)
    return " ".join(_windows_word(str(word)) for option in options for word in option)


def join_local_steps(steps: Iterable[Iterable[Words]]) -> str:
    """Windows PowerShell has no &&, and cmd has no semicolon."""
    return (", and then " if IS_WINDOWS else " && ").join(map(join_local_command, steps))


def _windows_word(word: str) -> str:
    """Double quotes are the only ones that both cmd and PowerShell read."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    escaped = _ACTIVE_IN_POWERSHELL.sub(r"`\g<0>", word).replace('"', '""')
    return f'"{escaped}"'


def operand(name: str) -> str:
    """A name from a dataset or a folder, which no program may take for a flag."""
    return f"./{name}" if name.startswith("-") else name


def path_to_make(model: Model) -> str:
    """What a command calls weights that nobody is known to publish."""
    kind = "BF16" if model.weights.label == "16-bit" else model.weights.label.partition(" ")[0]
    return f"./{printable(model.record.id.rpartition('/')[2].removesuffix('-GGUF'), 128)}-{kind}"
