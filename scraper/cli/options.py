"""The options that `size`, `fit` and `compare` share, made from the fields of a `Request`."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Option

from scraper.cli.app import DATASET_HELP
from scraper.common.errors import UsageError
from scraper.common.text import printable
from scraper.plan.options import OPTIONS, flag_of

_Command = Callable[..., None]
_SEVERAL_GPUS = ". For different cards in one machine write --gpu 'A + B', and to weigh one against another use compare"

Dataset = Annotated[
    list[str] | None,
    Option("--dataset", metavar="FILE|URL", help=DATASET_HELP),
]


def only(flag: str, given: Sequence[str] | None, read: Callable[[str, str], object] | None = None) -> str | None:
    """An option's one value. A parser would silently keep the last of several."""
    distinct = {read(text, flag) if read else text: text for text in given or ()}
    if len(distinct) > 1:
        first, second = (printable(text, 60) for text in list(distinct.values())[:2])
        advice = _SEVERAL_GPUS if flag == "--gpu" else ""
        raise UsageError(f"{flag} takes one value, but is given as '{first}' and as '{second}'{advice}")
    return next(iter(distinct.values()), None)


def with_request_options(*left_out: str) -> Callable[[_Command], _Command]:
    """Puts them in place of the command's `**options`, but for those that it declares itself."""

    def decorate(command: _Command) -> _Command:
        own = [each for each in signature(command).parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
        names = [name for name in OPTIONS if name not in (*left_out, *(each.name for each in own))]

        @wraps(command)
        def run(**given: Any) -> None:
            single = {name: _value(name, given[name]) for name in names}
            command(**given | single)

        parameters = sorted([*map(_parameter, names), *own], key=lambda each: each.kind)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
        return run

    return decorate


def _parameter(name: str) -> Parameter:
    option = OPTIONS[name]
    flags = [flag_of(name), *([flag_of(option.alias)] if option.alias else [])]
    kind, default = (list[str] | None, None) if option.metavar else (bool, False)
    annotation = Annotated[kind, Option(*flags, metavar=option.metavar, help=option.help)]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _value(name: str, given: list[str] | bool | None) -> str | bool | None:
    return given if isinstance(given, bool) else only(flag_of(name), given, OPTIONS[name].read)
