"""What a refresh covers and how patient it is: packaged defaults, with the user's file on top."""

import math
import os
import tomllib
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from scraper.common.errors import UsageError
from scraper.common.ids import parse_model_id, parse_publisher
from scraper.common.units import Since, parse_count, parse_since
from scraper.dataset.userfiles import describe_faults, read_user_file
from scraper.settings.site_json import read_site_settings

LOCAL_SETTINGS = Path("scraper.toml")

# A bound this small is a count in billions that lost its unit.
_SMALLEST_BOUND = 10_000


def _read_bound(value: object) -> int | None:
    if value is None:
        return None
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    count = parse_count(f"{value:f}" if is_number else str(value))
    if 0 < count < _SMALLEST_BOUND:
        raise ValueError(f"{value} has no unit; write {value}B for billions")
    return count


def _read_since(value: object) -> Since | None:
    return None if value is None else parse_since(value)


class Filters(BaseModel):
    """Bounds on a model's headline size and creation date. An unknown figure passes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    min_params: Annotated[int | None, BeforeValidator(_read_bound)] = None
    max_params: Annotated[int | None, BeforeValidator(_read_bound)] = None
    since: Annotated[Since | None, BeforeValidator(_read_since)] = None

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.min_params and self.max_params and self.min_params > self.max_params:
            raise ValueError("min_params is above max_params; lower it, or set it to 0")
        return self


class Settings(Filters):
    publishers: list[Annotated[str, AfterValidator(parse_publisher)]]
    quantizers: list[Annotated[str, AfterValidator(parse_publisher)]]
    pinned: list[Annotated[str, AfterValidator(parse_model_id)]]
    popular: bool = Field(strict=True)
    concurrency: int = Field(ge=1, le=256)
    patience_seconds: float = Field(ge=0)
    timeout_seconds: float = Field(gt=0)
    cache_megabytes: float = Field(ge=0)
    flat: Path | None = None


def load_settings(path: Path | None = None, *, patience_seconds: float | None = None) -> Settings:
    """The settings in `path`, else in ./scraper.toml, with the packaged value for every key that is left out."""
    values = tomllib.loads(resources.files(__package__).joinpath("defaults.toml").read_text("utf-8"))
    path = path or (LOCAL_SETTINGS if os.path.lexists(LOCAL_SETTINGS) else None)
    own = _read_file(path) if path else {}
    # Whoever has chosen the accounts to read gets requests to no others.
    values |= ({"quantizers": [], "popular": False} if "publishers" in own else {}) | own
    if patience_seconds is not None:
        if not 0 <= patience_seconds < math.inf:
            raise UsageError("--patience takes a number of seconds, 0 or more.")
        values["patience_seconds"] = patience_seconds
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise UsageError(f"{path}: {'; '.join(describe_faults(error, Settings.model_fields))}.") from None


def _read_file(path: Path) -> dict[str, Any]:
    content = read_user_file(path, UsageError)
    if path.suffix.lower() == ".json":
        return read_site_settings(content, path)
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path} is not UTF-8 text at line {line}; save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
