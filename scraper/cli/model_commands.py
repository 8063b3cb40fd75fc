"""The commands that answer questions about models."""

from typing import Annotated, Any

from typer import Option

from scraper.cli.app import AsJson, Model, Overrides, VerifyWeights, app
from scraper.cli.options import Dataset, only, with_request_options
from scraper.cli.output import say, tell

_ROWS = 20


@app.command()
def explain(
    model: Model, as_json: AsJson = False, verify_weights: VerifyWeights = False, overrides: Overrides = None
) -> None:
    """Show a model's count step by step, and each source's figure."""
    from rich.console import Console

    from scraper.cli.views.explain import render_explanation
    from scraper.lookup.find import explain_model

    derived = explain_model(model, verify_weights=verify_weights, overrides=overrides, announce=tell)
    record = derived.record
    if as_json:
        print(record.model_dump_json(indent=2, ensure_ascii=True))
    else:
        Console().print(render_explanation(record, derived.architecture))


@app.command()
@with_request_options()
def size(
    model: Model,
    *,
    dataset: Dataset = None,
    flops: Annotated[bool, Option("--flops", help="Show FLOPs, GEMMs and speed bounds after a plan.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Work out the GPUs to order, the command to run, and its memory, speed and cost."""
    from rich.console import Console

    from scraper import api
    from scraper.cli.views.size import render_sizing

    sizing = api.size(model, dataset=only("--dataset", dataset), **options)
    if as_json:
        print(sizing.model_dump_json(indent=2, ensure_ascii=True))
    else:
        Console().print(render_sizing(sizing, flops=flops or sizing.gpu is None), crop=False)


@app.command()
@with_request_options("gpu_memory_gb", "gpu_bandwidth_gbs", "gpu_tflops")
def compare(
    model: Model,
    *,
    gpu: Annotated[list[str] | None, Option(metavar="NAME", help="Repeatable. Default: the rentable ones.")] = None,
    price: Annotated[list[str] | None, Option(metavar="NAME=DOLLARS", help="For one GPU-hour. Repeatable.")] = None,
    dataset: Dataset = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Plan one model on several kinds of GPU, cheapest first among those that meet the targets."""
    from rich.console import Console

    from scraper import api
    from scraper.cli.views.compare import render_comparison

    comparison = api.compare(model, gpu, price=price, dataset=only("--dataset", dataset), **options)
    if as_json:
        print(comparison.model_dump_json(indent=2, ensure_ascii=True))
    else:
        Console().print(render_comparison(comparison), crop=False)


@app.command()
@with_request_options("price")
def fit(
    *,
    licenses: Annotated[
        list[str] | None, Option("--license", "--licence", metavar="NAME", help="Such as mit. Repeatable.")
    ] = None,
    publishers: Annotated[
        list[str] | None, Option("--publisher", metavar="NAME", help="Such as Qwen. Repeatable.")
    ] = None,
    kind: Annotated[list[str] | None, Option(metavar="dense|moe", help="Only this kind of model.")] = None,
    task: Annotated[
        list[str] | None, Option(metavar="NAME", help="chat, coding (at 32k by default), vision, tools or reasoning.")
    ] = None,
    commercial: Annotated[bool, Option("--commercial", help="Only licences that let a business use it.")] = False,
    sort: Annotated[
        list[str] | None, Option(metavar="KEY", help="recommended, size, speed, context, downloads or date.")
    ] = None,
    limit: Annotated[
        list[str] | None, Option(metavar="N", help=f"Rows; 0 for all. Default: {_ROWS}, and all in JSON.")
    ] = None,
    dataset: Dataset = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """List the models that run on your hardware, by default this machine's, each at the best weights that fit."""
    from scraper import api
    from scraper.cli.views.fit import shortlist_lines

    shortlist = api.fit(
        license=licenses or (),
        publisher=publishers or (),
        kind=only("--kind", kind),
        task=only("--task", task),
        commercial=commercial,
        sort=only("--sort", sort),
        limit=only("--limit", limit) or (None if as_json else _ROWS),
        dataset=only("--dataset", dataset),
        **options,
    )
    if as_json:
        print(shortlist.model_dump_json(indent=2, ensure_ascii=True))
    else:
        for line in shortlist_lines(shortlist):
            say(line)
