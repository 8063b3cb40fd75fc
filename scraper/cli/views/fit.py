"""The list of `fit`: a model on each line, however long, so that it can be searched and is quick to print."""

from collections.abc import Iterator

from scraper.cli.views.answer import describe_request
from scraper.cli.views.layout import counted, requests_a_second, rounded
from scraper.cli.views.plan import describe_setup
from scraper.common.text import printable
from scraper.common.units import show_billions
from scraper.plan.fit import Runnable, Shortlist

_COLUMNS = {
    "Model": "<",
    "Size": ">",
    "Does": "<",
    "Weights": "<",
    "Tokens/s": ">",
    "Context": ">",
    "Licence": "<",
    "Runs with": "<",
}
_LEFT_OUT = {
    "too_large": "too large",
    "too_slow": "too slow for the load or the targets",
    "short": "with a limit below the context",
    "filtered": "by the filters",
    "unloadable": "that the engine can't load there",
    "invalid_layout": "for which that layout is invalid (`size` names the rule)",
    "unknown": "of unknown size or cache",
    "no_download": "with no known download that fits (--quant Q4_K_M or the like lists them)",
    "copy": "as quantised copies of a listed model",
}
_MARKS = {
    "*": "No such weights are known to be published, so you must find or make them.",
    "~": "Coarse: the record has totals, not layers.",
    "!": "There is a warning, which `size` gives.",
}
_LETTERS = {"tools": "T", "reasoning": "R", "vision": "V", "code": "C"}
_ABILITIES = {
    "tools": "T calls tools",
    "reasoning": "R reasons",
    "vision": "V takes images",
    "code": "C is tuned for code",
    "base": "a base model won't follow instructions",
}
_CONDITIONAL = "+ The licence sets conditions on commercial use, so read it."


def shortlist_lines(shortlist: Shortlist) -> Iterator[str]:
    models, count = shortlist.models, len(shortlist.models) + shortlist.more
    speed = next((model.speed for model in models if model.speed), None)
    tokens = counted(shortlist.context, "token") if shortlist.context else "8,192 tokens, or a model's own limit"
    load = f"{counted(shortlist.batch, 'user')} at {tokens}"
    if shortlist.rate:
        load = requests_a_second(shortlist.rate) + (f" of {describe_request(speed)}" if speed else "")
    yield f"{counted(count, 'model')} {'runs' if count == 1 else 'run'} on {shortlist.hardware} for {load}."
    if models:
        yield from ("", *_table(models), "")
    if shortlist.more:
        yield f"There {'is' if shortlist.more == 1 else 'are'} {shortlist.more:,} more; --limit 0 shows all."
    if speed:
        request = describe_request(speed)
        yield f"Speeds are expected for each user, with {request}. The context is the longest that fits."
    if legend := [text for name, text in _ABILITIES.items() if any(name in model.abilities for model in models)]:
        yield f"Does: {', '.join(legend)}."
    if any(model.commercial_use == "conditional" for model in models):
        yield _CONDITIONAL
    if any(model.cpu_projector for model in models):
        yield "With the projector in RAM, images are read slowly. A smaller --quant or --context may make room for it."
    marks = "".join(map(_marks, models))
    yield from (f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in marks)
    if reasons := [f"{shortlist.left_out[key]:,} {why}" for key, why in _LEFT_OUT.items() if key in shortlist.left_out]:
        yield f"Left out: {', '.join(reasons)}."
    if shortlist.gpu.note:
        yield f"{shortlist.gpu.name}: {shortlist.gpu.note}"
    if shortlist.command and (first := next(model for model in models if model.weights_id)):
        yield from ("", *first.warnings, *shortlist.command_warnings)
        yield from (f"To download and start {first.id}:", f"  {shortlist.command}")


def _table(models: list[Runnable]) -> Iterator[str]:
    rows = [tuple(_COLUMNS), *map(_row, models)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, _COLUMNS.values(), widths, strict=True)
        yield "  ".join(f"{cell:{align}{width}}" for cell, align, width in cells).rstrip()


def _row(model: Runnable) -> tuple[str, ...]:
    return (
        model.id,
        show_billions(model.parameters_billion),
        _abilities(model),
        f"{model.precision} {_marks(model)}".rstrip(),
        rounded(model.speed.tokens_per_second_per_user.expected) if model.speed else "unknown",
        "any" if model.max_context is None else _short_context(model.max_context),
        printable(model.license or "unknown", 24) + (" +" if model.commercial_use == "conditional" else ""),
        describe_setup(model) + (", projector in RAM" if model.cpu_projector else ""),
    )


def _abilities(model: Runnable) -> str:
    kind = [name for name in ("base", "chat") if name in model.abilities]
    return " ".join([*kind, "".join(_LETTERS.get(name, "") for name in model.abilities)]).strip() or "unknown"


def _short_context(tokens: int) -> str:
    return f"{tokens // 1024:,}k" if tokens >= 1024 else str(tokens)


def _marks(model: Runnable) -> str:
    flags = model.weights_id is None, model.coarse, model.warnings
    return "".join(mark for mark, flag in zip(_MARKS, flags, strict=True) if flag)
