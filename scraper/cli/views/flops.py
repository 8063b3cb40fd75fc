"""The FLOPs in the report of `size`, the GEMMs behind them, and the bounds on speed."""

from rich.console import RenderableType

from scraper.cli.views.layout import Listing, counted, duration, exact, figure, label, metric, plain, rounded, section
from scraper.plan.answers import Sizing
from scraper.plan.core.gemms import Phase
from scraper.plan.core.roofline import PassBound

_BOUND_STYLES = {"compute": "green", "memory": "yellow"}


def flops_sections(sizing: Sizing) -> list[RenderableType | None]:
    return [
        _bounds(sizing),
        _flops(sizing),
        _gemms("GEMMs in a prefill", sizing.prefill),
        _gemms("GEMMs in a decode step", sizing.decode),
    ]


def _bounds(sizing: Sizing) -> RenderableType | None:
    bounds, roofline = sizing.bounds, sizing.roofline
    if bounds is None or roofline is None:
        return None
    listing = Listing(label(), label(), figure(), label(style="dim"))
    if roofline.peak_tflops:
        alone, whole = bounds.min_time_to_first_token_alone_seconds, bounds.min_time_to_first_token_seconds
        cause = _cause(bounds.prefill) if sizing.batch == 1 else ""
        listing.add_row("Time to first token, one prompt", "at least", plain(duration(alone), "bold"), cause)
        if sizing.batch > 1:
            listing.add_row("  for the whole batch", "at least", duration(whole), _cause(bounds.prefill))
    rate = plain(rounded(bounds.max_tokens_per_second), "bold")
    listing.add_row("Tokens per second", "at most", rate, _cause(bounds.decode))
    if sizing.batch > 1:
        listing.add_row("  for each sequence", "at most", rounded(bounds.max_tokens_per_second_per_sequence))
    peaks = f"{roofline.bandwidth_gbs:,g} GB/s"
    if roofline.peak_tflops and roofline.ridge_flops_per_byte:
        peaks += f", {roofline.peak_tflops:,g} TFLOPS; ridge point {rounded(roofline.ridge_flops_per_byte)} FLOPs/byte"
    caveat = f"Bounds, not predictions: communication is free, and every GPU runs at its peak ({peaks})."
    if bounds.experts_touched:
        caveat += f" With even routing a decode step reads {rounded(bounds.experts_touched)} experts in a layer."
    return section(f"Speed bounds on {counted(bounds.gpu_count, 'GPU')}", listing, plain(caveat, "dim"))


def _cause(bound: PassBound) -> str:
    if bound.bound == "compute":
        return f"compute-bound: {metric(bound.flops, 'FLOP')}"
    return f"memory-bound: {metric(bound.traffic_bytes, 'B')} a pass"


def _flops(sizing: Sizing) -> RenderableType | None:
    prefill, decode = sizing.prefill, sizing.decode
    if prefill.gemms is None:
        return None
    listing = Listing(label(), figure("Prefill"), figure("Decode step"))
    listing.add_row("Attention projections", exact(prefill.projection_flops), exact(decode.projection_flops))
    listing.add_row("Attention scores", exact(prefill.score_flops), exact(decode.score_flops))
    listing.add_row("MLP and experts", exact(prefill.mlp_flops), exact(decode.mlp_flops))
    listing.add_row("Head", exact(prefill.head_flops), exact(decode.head_flops))
    listing.add_row("Total", exact(prefill.flops), exact(decode.flops), style="bold")
    if prefill.flops is not None:
        listing.add_row("", metric(prefill.flops, "FLOP"), metric(decode.flops, "FLOP"), style="dim")
    convention = "As PyTorch counts: 2MNK, the full T x T scores, logits at every position."
    return section("FLOPs", listing, plain(convention, "dim"))


def _gemms(title: str, phase: Phase) -> RenderableType | None:
    if not phase.gemms:
        return None
    against_ridge = [figure("Bound", justify="left")] if phase.gemms[0].bound else []
    listing = Listing(label(), figure("M x N x K"), figure("Calls"), figure("FLOPs/byte"), *against_ridge)
    for gemm in phase.gemms:
        shape = f"{_expected(gemm.m)} x {gemm.n:,} x {gemm.k:,}"
        bound = [plain(gemm.bound, _BOUND_STYLES[gemm.bound])] if gemm.bound else []
        listing.add_row(gemm.name, shape, _expected(gemm.calls), f"{gemm.flops_per_byte:,.1f}", *bound)
    if all(isinstance(gemm.m, int) and isinstance(gemm.calls, int) for gemm in phase.gemms):
        return section(title, listing)
    return section(title, listing, plain("~ marks a mean over even routing.", "dim"))


def _expected(number: float) -> str:
    return exact(number) if isinstance(number, int) else f"~{rounded(number)}"
