"""Reading the files that people edit, with errors that name the line or key."""

import codecs
import difflib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from scraper.common.errors import BadInputError, CensusError
from scraper.common.jsonio import parse_object
from scraper.common.text import printable

T = TypeVar("T", bound=BaseModel)

_EXPECTATION = re.compile(r"\w+ should (.*?)(?:, unable to .*|, got .*| after validation.*)?$")
# By the first word of pydantic's type of error.
_KINDS = {"int": "a whole number", "float": "a number", "bool": "true or false", "string": "text in quotes"}
_KINDS |= {"list": "a list", "tuple": "a list", "dict": "an object", "model": "an object"}


def read_user_file(path: Path, error_type: type[CensusError]) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise error_type(f"Can't read {path}: {error.strerror}; check the path.") from None


def read_as_utf8(path: Path) -> bytes:
    """The file without its BOM, in whichever Unicode encoding an editor has saved it."""
    content = read_user_file(path, CensusError)
    encoding = json.detect_encoding(content)
    return content if encoding == "utf-8" else content.decode(encoding, errors="replace").encode()


def is_blank(content: bytes) -> bool:
    rest = content.removeprefix(codecs.BOM_UTF8)
    return not rest or rest.isspace()


def read_if_filled(path: Path) -> bytes | None:
    """None for a file that is missing or empty."""
    content = read_user_file(path, CensusError) if path.exists() else b""
    return None if is_blank(content) else content


def read_own_list(path: Path, form: type[T], kind: str, remedy: str) -> T | None:
    """One of the lists that a refresh keeps beside the dataset, if it is there."""
    try:
        return form.model_validate(parse_object(content, "it")) if (content := read_if_filled(path)) else None
    except (BadInputError, ValidationError) as error:
        fault = describe_faults(error)[0] if isinstance(error, ValidationError) else error
        raise CensusError(f"{path} is not a valid {kind} ({fault}); {remedy}.") from None


def describe_faults(error: ValidationError, known_keys: Iterable[str] = ()) -> list[str]:
    """Each fault as `key: what is wrong`."""
    keys = list(known_keys)
    return [_describe(fault, keys) for fault in error.errors()]


def _describe(fault: ErrorDetails, known_keys: list[str]) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(fault["loc"][-1]), known_keys, n=1)
        return f"unknown key {place}" + (f" (did you mean {close[0]}?)" if close else "")
    message = _in_plain_words(fault)
    return f"{place}: {message}" if place else message


def _in_plain_words(fault: ErrorDetails) -> str:
    """Our own validators' messages stand. pydantic's say what is expected, and get the value that was given."""
    if fault["type"] == "missing":
        return "it is missing"
    if not (match := _EXPECTATION.match(fault["msg"])):
        return fault["msg"].removeprefix("Value error, ")
    expected = _KINDS.get(fault["type"].partition("_")[0]) if " valid " in match[0] else None
    given = fault["input"]
    # Python refuses to print an integer of thousands of digits.
    is_plain = abs(given) < 10**40 if isinstance(given, int) else isinstance(given, str | float | None)
    shown = f", not {printable(json.dumps(given, ensure_ascii=False), 40)}" if is_plain else ""
    return f"it must {f'be {expected}' if expected else match[1]}{shown}"
