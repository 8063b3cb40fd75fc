"""The report of `explain`: the count as a person would work it by hand, then what each source says."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.padding import Padding

from scraper.cli.views.layout import Listing, Page, bar, bullets, exact, figure, label, metric, percent, plain, section
from scraper.estimate.parameters import count_parameters
from scraper.records.headline import pick_headline, pick_reference
from scraper.schema.architecture import Architecture, Block, Kind, Weight
from scraper.schema.cache import CacheTerm
from scraper.schema.counts import Counts
from scraper.schema.record import Record

_WEIGHT_BITS = (32, 16, 8, 4)
# Each key's label, and why it is unknown where the record gives no reason.
_ABILITIES = {
    "input_modalities": ("Input", "neither a config nor a task shows it"),
    "conversational": ("Chat", "no chat template was found"),
    "tool_calling": ("Tool calling", "no chat template was found"),
    "reasoning": ("Reasoning", "no chat template was found"),
    "tuned_for_code": ("Tuned for code", ""),
}


def render_explanation(record: Record, architecture: Architecture | None) -> RenderableType:
    """`architecture` is None where no config could be used; the sources are then all there is to show."""
    return Page(
        _heading(record),
        _dimensions(architecture) if architecture else None,
        _count(architecture) if architecture else None,
        _bulleted("Assumptions", architecture.assumptions if architecture else ()),
        _sources(record),
        _weight_sizes(record),
        _cache(record),
        _abilities(record),
        _bulleted("Warnings", [warning.message for warning in record.warnings]),
    )


def _heading(record: Record) -> RenderableType:
    total, active = record.parameters_billion, record.active_parameters_billion
    facts = ["size unknown" if total is None else f"{total:,g}B parameters"]
    if active is not None and active != total:
        facts.append(f"{active:,g}B active")
    if record.architecture:
        facts.append("mixture of experts" if record.architecture == "moe" else "dense")
    if record.model_type:
        facts.append(f"model type {record.model_type}")
    return Group(plain(record.id, "bold"), plain(", ".join(facts)))


def _dimensions(architecture: Architecture) -> RenderableType:
    listing = Listing(label(), figure("Value"), label("Config key"))
    for name, dimension in architecture.dimensions.items():
        listing.add_row(name, exact(dimension.value), dimension.key or plain("default or derived", "dim"))
    return section("Dimensions", listing)


def _count(architecture: Architecture) -> RenderableType:
    count = count_parameters(architecture)
    listing = Listing(label("Block"), figure("Formula"), figure("Parameters"), figure("Share"), figure())
    for block in _merge_repeats(architecture.blocks):
        share = percent(block.parameters, count.total), bar(block.parameters, count.total)
        listing.add_row(plain(block.name, "bold"), _block_formula(block), exact(block.parameters), *share)
        if len(block.weights) > 1:
            for names, formula, parameters in _weight_rows(block.weights):
                listing.add_row(_indented(names), formula, exact(parameters), style="dim")
    listing.add_row("Total", "exact" if count.exact else "approximate", exact(count.total), style="bold")

    if encoders := count.total - count.language:
        listing.add_row(_indented("less encoders"), "", exact(-encoders))
    if idle := count.language - count.active:
        listing.add_row(_indented("less idle experts"), _idle_formula(architecture.blocks), exact(-idle))
    if count.active != count.total:
        listing.add_row("Active", "for one token", exact(count.active), style="bold")
    if count.lookup:
        listing.add_row(_indented("less lookup tables"), "which the headline leaves out", exact(-count.lookup))
    key = "A block's formula is layers x experts (if any) x the weights listed under it."
    return section("Count", listing, plain(key, "dim"))


def _indented(words: str) -> RenderableType:
    return Padding.indent(plain(words), 2)


def _merge_repeats(blocks: Iterable[Block]) -> list[Block]:
    """Blocks that differ only in what they cache are one line of the count."""
    repeats: Counter[Block] = Counter()
    for block in blocks:
        repeats[replace(block, repeat=1, attention=None, state=None)] += block.repeat
    return [replace(block, repeat=repeat) for block, repeat in repeats.items() if repeat and block.weights]


def _block_formula(block: Block) -> str:
    multiples = [factor for factor in (block.repeat, block.copies) if factor != 1]
    if len(block.weights) == 1:
        return _weight_formula(block.weights[0], multiples)
    return _product([*(multiples or [1]), block.parameters_per_copy])


def _weight_rows(weights: Iterable[Weight]) -> Iterator[tuple[str, str, int]]:
    """Weights of one shape share a row."""
    groups: dict[tuple[tuple[int, ...], bool], list[Weight]] = {}
    for weight in weights:
        groups.setdefault((weight.shape, weight.tied), []).append(weight)
    for group in groups.values():
        names = ", ".join(dict.fromkeys(weight.name for weight in group))
        multiples = [len(group)] if len(group) > 1 else []
        yield names, _weight_formula(group[0], multiples), len(group) * group[0].parameters


def _weight_formula(weight: Weight, multiples: list[int]) -> str:
    return "tied, counted once" if weight.tied else _product([*multiples, *weight.shape])


def _product(factors: list[int]) -> str:
    return " x ".join(map(exact, factors or [1]))


def _idle_formula(blocks: Iterable[Block]) -> str:
    routed = {(block.copies, block.used) for block in blocks if block.kind is not Kind.ENCODER and block.copies > 1}
    if len(routed) != 1:
        return ""
    copies, used = routed.pop()
    return f"{float(copies - used):,g} of {copies:,}"


def _sources(record: Record) -> RenderableType:
    listing = Listing(figure("Source", justify="left"), figure("Total"), figure("Active"), label())
    for source, total, active, remark in _source_rows(record.counts):
        won = source == record.param_source
        figures = ("-" if number is None else exact(number) for number in (total, active))
        listing.add_row(f"{'*' if won else ' '} {source}", *figures, remark, style="bold green" if won else None)
    return section("Sources", listing, plain(_verdict(record)))


def _source_rows(counts: Counts) -> Iterator[tuple[str, int | None, int | None, str]]:
    if stated := counts.stated:
        yield "stated", stated.total, stated.active, f'"{stated.text}", card line {stated.line}'
    else:
        yield "stated", None, None, ""
    if estimated := counts.estimated:
        yield "estimated", estimated.total, estimated.active, "exact" if estimated.exact else "approximate"
    else:
        yield "estimated", None, None, ""
    for name, files in (("safetensors", counts.safetensors), ("gguf", counts.gguf)):
        if files:
            origin = "from the headers" if files.via == "headers" else "the Hub's summary"
            yield name, files.total, None, f"{origin}, without {files.mtp:,} for MTP" if files.mtp else origin
        elif name == "safetensors":
            yield name, None, None, ""
    if base := counts.base_model:
        yield "base_model", base.total, base.active, base.id


def _verdict(record: Record) -> str:
    if record.param_source == "manual_override":
        return f"The overrides file sets the headline, which outranks every source. {record.notes or ''}".rstrip()
    headline = pick_headline(record.counts)
    return f"* The headline. {headline.reason}" if headline else "No source gives a count."


def _weight_sizes(record: Record) -> RenderableType | None:
    reference = pick_reference(record.counts)
    if reference is None:
        return None
    memory = record.memory
    listing = Listing(*(figure(f"{bits} bits") for bits in _WEIGHT_BITS), figure("As published"), label(style="dim"))
    remarks = [record.quantization.format] if record.quantization else []
    if memory.weight_bytes_source:
        remarks.append("from the files" if memory.weight_bytes_source == "files" else "estimated")
    if memory.weights_unknown_reason:
        remarks.append(memory.weights_unknown_reason)
    sizes = [metric(reference.total * bits / 8, "B") for bits in _WEIGHT_BITS]
    listing.add_row(*sizes, metric(memory.weight_bytes, "B"), ", ".join(remarks))
    return section("Weights", listing)


def _cache(record: Record) -> RenderableType | None:
    memory, title = record.memory, "Cache at 16 bits"
    if memory.cache is None:
        return section(title, plain(f"Unknown: {memory.cache_unknown_reason}")) if memory.cache_unknown_reason else None
    listing = Listing(label(), figure("Layers"), figure("Bytes"), label(style="dim"))
    for term in memory.cache:
        listing.add_row(f"{term.kind} attention", exact(term.layers), exact(term.bytes_per_token), _growth(term))
    if len(memory.cache) != 1:
        listing.add_row("KV cache", "", exact(memory.kv_bytes_per_token), "a token", style="bold")
    if memory.index_bytes_per_token:
        listing.add_row("indexer keys", "", exact(memory.index_bytes_per_token), "a token")
    if memory.state_bytes:
        listing.add_row("recurrent state", "", exact(memory.state_bytes), "a sequence, whatever its length")
    return section(title, listing)


def _growth(term: CacheTerm) -> str:
    if term.kind == "shared":
        return "they read other layers' cache"
    return f"a token, up to {term.window:,} tokens" if term.window else "a token"


def _abilities(record: Record) -> RenderableType:
    listing, reasons = Listing(label(), label(), label(style="dim")), record.provenance.reasons
    for key, (name, why_unknown) in _ABILITIES.items():
        value = getattr(record, key)
        if key in record.provenance.replaced:
            listing.add_row(name, _answer(value), "the overrides file sets it")
        elif reasons and key in reasons:
            listing.add_row(name, _answer(value), reasons[key])
        else:
            listing.add_row(name, _answer(value or None), why_unknown if reasons else "")
    unexplained = "we don't know the licence's terms" if record.license else "it names no licence"
    if "commercial_use" in record.provenance.replaced:
        unexplained = "the overrides file sets it"
    listing.add_row("Commercial use", _answer(record.commercial_use), record.commercial_terms or unexplained)
    caution = [plain("Commercial use is a guide, and not legal advice.", "dim")] if record.commercial_use else []
    return section("What it can do", listing, *caution)


def _answer(value: list[str] | str | bool | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) if isinstance(value, list) else value) or "unknown"


def _bulleted(title: str, lines: Iterable[str]) -> RenderableType | None:
    listed = list(lines)
    return section(title, bullets(listed)) if listed else None
