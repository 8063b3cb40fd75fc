"""The JSON settings of an existing site, in the terms of ours. Keys that are not named here are comments."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from scraper.common import limits
from scraper.common.errors import BadInputError, UsageError
from scraper.common.ids import parse_publisher
from scraper.common.jsonio import parse_object
from scraper.common.units import BILLION, from_billions, parse_count
from scraper.dataset.userfiles import describe_faults


def _read_billions(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return parse_count(value) / BILLION if isinstance(value, str) and value.strip()[-1:].isalpha() else value


def _check_billions(billions: float) -> float:
    if not 0 <= billions * BILLION <= limits.PARAMETERS:
        raise ValueError(f"{billions:g} is not a size in billions; write 70 for 70B")
    return billions


_Billions = Annotated[float, BeforeValidator(_read_billions), AfterValidator(_check_billions)]


class _Params(BaseModel):
    min: _Billions | None = None
    max: _Billions | None = None

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.min and self.max and self.min > self.max:
            raise ValueError("min is above max")
        return self


class _SiteSettings(BaseModel):
    vendors: list[Annotated[str, AfterValidator(parse_publisher)]] = Field(min_length=1)
    params: _Params | None = None
    cutoff_days: int | None = Field(None, alias="cutoffDays", ge=0, le=99_999)


def read_site_settings(content: bytes, path: Path) -> dict[str, Any]:
    """Such a file says all that the site selects, so it gets no pinned model or size bound of ours."""
    try:
        site = _SiteSettings.model_validate(parse_object(content, str(path)))
    except BadInputError as error:
        raise UsageError(f"{error}.") from None
    except ValidationError as error:
        raise UsageError(f"{path}: {'; '.join(describe_faults(error))}.") from None
    params = site.params or _Params()
    return {
        "publishers": site.vendors,
        "pinned": [],
        "min_params": from_billions(params.min) if params.min else None,
        "max_params": from_billions(params.max) if params.max else None,
        "since": timedelta(days=site.cutoff_days) if site.cutoff_days else None,
    }
