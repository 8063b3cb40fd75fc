"""Where llama.cpp puts each layer, and what that takes. scripts/oracle/llama_cpp.py checks it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from math import ceil

from scraper.common.units import GIB
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.work import state_values
from scraper.plan.devices.catalog import Gpu
from scraper.plan.engines.llama_cpp.layouts import CONSTANTS, FACTS
from scraper.plan.placement import CacheCost, DeviceLoad, Layout, Offload, Overhead, Placement
from scraper.plan.profile import Layer, Profile, Stage, ngram_bytes
from scraper.plan.request import Request

CACHE_TYPES: dict[float, tuple[str, float]] = {int(bits): each for bits, each in CONSTANTS["cache_types"].items()}
_FLOAT_BYTES, _HALF_BYTES, _MATRICES_IN_A_LAYER = 4, 2, 3


def place(profile: Profile, layout: Layout, request: Request) -> Placement:
    hardware, offload = request.hardware, layout.offload
    cards = hardware.cards if hardware.is_mixed else hardware.cards * layout.pp
    utilization = request.utilization or hardware.gpu.max_utilization or 1
    tokens = request.max_num_batched_tokens or CONSTANTS["microbatch_tokens"]
    projector = 0 if request.text_only else profile.projector_bytes
    # The CPU always looks tokens up. Only a GPU that shares its memory is charged for the embedding, and
    # none for n-gram tables, whose few rows in use are read from the mapped file.
    is_embedding_on_gpu = hardware.gpu.unified_memory and not offload.layers
    extras = [projector if number == 0 and not offload.projector else 0 for number in range(len(cards))]
    overheads = [
        _overhead(profile, offload, tokens, len(cards), extra, has_head=number == len(cards))
        for number, extra in enumerate(extras, 1)
    ]

    def load(device: Gpu, layers: Stage, experts: Stage, extra_bytes: int, overhead: Overhead) -> DeviceLoad:
        is_host = device is hardware.host
        budget = hardware.host_budget_bytes if is_host else round(device.memory_bytes * utilization)
        weights, state = _weight_bytes(profile, layers, experts) + extra_bytes, _FLOAT_BYTES * state_values(layers)
        cache = _cache_costs(layers, request)
        return DeviceLoad(device, layers, experts, budget, weights, cache, state, overhead, is_host)

    rooms = [
        card.memory_bytes * utilization - overhead.fixed_bytes - overhead.peak_bytes - extra
        for card, overhead, extra in zip(cards, overheads, extras, strict=True)
    ]
    loads = []
    for number, (start, end) in enumerate(pairwise(_boundaries(profile, offload, request, rooms))):
        layers = _span(profile, start, end, has_embedding=is_embedding_on_gpu and number == 0)
        experts = _span(profile, max(start, offload.expert_layers), end) if offload.expert_layers else layers
        extra = extras[number] - round(ngram_bytes(layers))
        loads.append(load(cards[number], layers, experts, extra, overheads[number]))
    if not is_embedding_on_gpu:
        layers = _span(profile, 0, offload.layers, has_embedding=True)
        experts = _span(profile, 0, max(offload.layers, offload.expert_layers))
        in_ram = projector if offload.projector else 0
        overhead = _overhead(
            profile, offload, tokens if offload.layers else 0, 0, in_ram, has_head=profile.head in layers
        )
        tables = round(ngram_bytes(profile.whole) - ngram_bytes(layers))
        loads.append(load(hardware.host, layers, experts, in_ram + tables, overhead))
    return Placement(
        FACTS.name,
        profile,
        layout,
        loads,
        utilization,
        request.cache_bits,
        batched_tokens=tokens,
        slots=1,
        max_slots=min(request.max_num_seqs or CONSTANTS["max_sequences"], CONSTANTS["max_sequences"]),
        headroom=request.headroom,
    )


def longest_request(candidate: Candidate) -> int:
    """The whole cache is allocated at the start, so it may not fill the RAM, or a GPU whose margins Ollama sets."""
    request, lengths = candidate.request, candidate.lengths
    if not (request.hardware.gpu.unified_memory or candidate.layout.offload.layers or request.launcher == "ollama"):
        return candidate.longest_request
    may_grow = request.request_tokens and not request.hardware.is_limit_raised
    most: int = CONSTANTS["max_typical_requests_in_ram"] * lengths.held if may_grow else 0
    return max(lengths.context, min(most, candidate.longest_request))


def is_split_evenly(offload: Offload, request: Request) -> bool:
    return not (request.hardware.is_mixed or offload.expert_layers)


def _span(profile: Profile, start: int, end: int, *, has_embedding: bool = False) -> Stage:
    """The head counts as one more layer."""
    return profile.stage(start, end, is_first=has_embedding, is_last=start <= len(profile.layers) < end)


def _boundaries(profile: Profile, offload: Offload, request: Request, rooms: list[float]) -> list[int]:
    """Where each card's layers start, and where the last one's end: `load_tensors` in src/llama-model.cpp."""
    first, end, cards = offload.layers, len(profile.layers) + 1, len(rooms)
    if cards < 2 or is_split_evenly(offload, request):
        return [first + ceil(number * (end - first) / cards) for number in range(cards + 1)] if cards else []
    held = request.lengths(profile.max_context).held
    dense = {layer: layer.dense_bytes + request.users * _cache_bytes(layer, request, held) for layer in profile.whole}
    sizes = [
        dense[layer] + (layer.expert_bytes if number >= offload.expert_layers else 0)
        for number, layer in enumerate(profile.layers)
    ]
    sizes.append(dense[profile.last] + dense[profile.head] + profile.head.tied_bytes)
    sums, shares = [0.0, *accumulate(sizes[first:])], list(accumulate(max(1, room) for room in rooms))
    middles = [(low + high) / 2 for low, high in pairwise(sums)]
    # A layer goes to the card whose share of the room its middle falls in.
    return [first, *(first + bisect_left(middles, sums[-1] * share / shares[-1]) for share in shares[:-1]), end]


def _cache_bytes(layer: Layer, request: Request, tokens: int) -> float:
    costs = _cache_costs(Counter([layer]), request)
    return sum(cost.bytes_per_token * min(tokens, cost.max_tokens or tokens) for cost in costs)


def _cache_costs(layers: Stage, request: Request) -> tuple[CacheCost, ...]:
    bits = CACHE_TYPES[request.cache_bits][1] if request.cache_bits in CACHE_TYPES else request.cache_bits
    batch = request.max_num_batched_tokens or CONSTANTS["microbatch_tokens"]
    sizes: dict[int | None, float] = defaultdict(float)
    for layer, count in layers.items():
        for attention in layer.attention:
            sizes[attention.window] += count * (attention.cached_values + attention.index_values) * bits / 8
    multiple = CONSTANTS["cell_multiple"]
    return tuple(CacheCost(size, window and window + batch, multiple) for window, size in sizes.items() if size)


def _weight_bytes(profile: Profile, layers: Stage, expert_layers: Stage) -> int:
    size = sum(layer.dense_bytes * count for layer, count in layers.items())
    size += sum(layer.expert_bytes * count for layer, count in expert_layers.items())
    return ceil(size + profile.tied_head_bytes(layers))


def _overhead(
    profile: Profile, offload: Offload, tokens: int, cards: int, projector: int, *, has_head: bool
) -> Overhead:
    """With flash attention, the compute buffer peaks in an MLP, at each slot's logits, or at the attention mask."""
    widths = [*profile.mlp_widths, *(round(each.used * max(each.width, profile.hidden)) for each in profile.experts)]
    fixed: float = tokens * _FLOAT_BYTES * 3 * profile.hidden + (CONSTANTS["margin_gib"] * GIB if cards else 0)
    fixed += projector / CONSTANTS["projector_file_to_buffer"]
    if cards and (in_ram := profile.layers[: max(offload.layers, offload.expert_layers)]):
        # For a prompt, the matrices in RAM are copied to the GPU one at a time.
        fixed += max(layer.expert_bytes or layer.dense_bytes for layer in set(in_ram)) // _MATRICES_IN_A_LAYER
    masks = CONSTANTS["pipeline_copies"] if cards > 1 else 1
    mask_rows = CONSTANTS["microbatch_tokens"] if tokens else 0
    return Overhead(
        fixed_bytes=round(fixed),
        peak_bytes=tokens * _FLOAT_BYTES * _MATRICES_IN_A_LAYER * max(widths, default=0),
        peak_bytes_per_slot=_FLOAT_BYTES * profile.vocabulary if has_head else 0,
        peak_bytes_per_context_token=masks * mask_rows * (_FLOAT_BYTES + _HALF_BYTES),
    )
