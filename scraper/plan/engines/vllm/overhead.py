"""What vLLM takes besides weights and cache. It measures this at start-up: v1/worker/gpu_worker.py."""

from scraper.common.units import GIB
from scraper.plan.devices.catalog import Gpu
from scraper.plan.engines.vllm.layouts import CONSTANTS
from scraper.plan.placement import Layout, Overhead
from scraper.plan.profile import Profile
from scraper.schema.architecture import EncoderActivations

_VALUE_BYTES = 2  # activations have 16 bits


def estimate_overhead(
    profile: Profile, layout: Layout, gpu: Gpu, tokens: int, slots: int, *, has_encoder: bool
) -> Overhead:
    """The profiling run passes the encoder's largest input, a batch of tokens, and then the sampler, in turn."""
    used = max((experts.used for experts in profile.experts), default=0)
    held_values = 3 * profile.hidden + 2 * used * profile.hidden * layout.dp  # hidden states, and experts' workspace
    mlp_values = 3 * max(profile.mlp_widths, default=0) / layout.tp + profile.hidden
    fixed = CONSTANTS["runtime_gib"] * GIB + _VALUE_BYTES * tokens * held_values
    if layout.tp * layout.dp > 1:
        fixed += gpu.collective_bytes
    if has_encoder:
        fixed += CONSTANTS["encoder_runtime_gib"] * GIB
        input_values = _encoder_values(profile, layout.tp, tokens)
    else:
        # The first start compiles the model, and times its first kernel on a copy of the embedding.
        input_values = profile.vocabulary * profile.hidden / layout.tp
    peak_values = max(tokens * mlp_values, input_values, _latent_values(profile) / layout.tp)
    is_sparse = any(attention.index_values and attention.tokens_per_entry == 1 for attention in profile.attention)
    return Overhead(
        fixed_bytes=round(fixed),
        peak_bytes=round(_VALUE_BYTES * peak_values),
        peak_bytes_per_slot=round(CONSTANTS["sampler_bytes_per_logit"] * profile.vocabulary),
        peak_bytes_per_context_token=CONSTANTS["sparse_workspace_bytes_per_token"] if is_sparse else 0,
        graph_bytes=_graph_bytes(len(profile.layers) / layout.pp, mlp_values, gpu, tokens, slots),
    )


def _encoder_values(profile: Profile, tp: int, batched_tokens: int) -> float:
    """It runs on a batch of tokens, or on one input if that is more: v1/core/encoder_cache_manager.py."""
    encoder = profile.encoder_activations or EncoderActivations(**CONSTANTS["unknown_encoder"])
    positions = max(batched_tokens, encoder.largest_input_tokens) * encoder.positions_per_token
    return positions * (4 * encoder.width + encoder.mlp_values / tp)


def _latent_values(profile: Profile) -> int:
    """A chunk of a latent cache is expanded to every head's keys and values."""
    latent = (
        each for each in profile.attention if each.latent and not each.index_values and each.tokens_per_entry == 1
    )
    widest = max((each.heads * (each.key_dim + each.value_dim) for each in latent), default=0)
    return widest * int(CONSTANTS["latent_chunk_tokens"])


def _graph_bytes(layers: float, mlp_values: float, gpu: Gpu, tokens: int, slots: int) -> int:
    """There is a graph for each size of a mixed batch and of a decoding one, and they share the largest's buffers."""
    largest = min(2 * slots, CONSTANTS["max_graph_tokens"], tokens)
    if gpu.compute_capability and int(gpu.compute_capability) == 10:
        largest = min(CONSTANTS["blackwell_max_graph_tokens"], tokens)
    graphs = _count_graph_sizes(largest) + _count_graph_sizes(slots)
    recorded_bytes = graphs * layers * float(CONSTANTS["graph_kib_per_layer"]) * 1024
    return round(recorded_bytes + _VALUE_BYTES * int(largest) * mlp_values)


def _count_graph_sizes(tokens: int) -> int:
    """1, 2, 4, and then steps of 8 up to 256 and of 16 beyond: config/vllm.py. Blackwell has about as many."""
    tokens = min(tokens, int(CONSTANTS["max_graph_tokens"]))
    return 3 + min(tokens, 256) // 8 + max(0, tokens - 256) // 16
