"""A profile as one engine loads it, where that differs from what the model's config describes."""

from dataclasses import replace

from scraper.plan.engines.support import Support
from scraper.plan.profile import Layer, Profile
from scraper.schema.architecture import Attention


def as_loaded(profile: Profile, support: Support, capability: float | None) -> Profile:
    scale = 2 if support.loads_float32(capability) else 1
    if (support.has_pipeline, support.grouped_widths) != (profile.has_pipeline, profile.grouped_widths):
        profile = replace(profile, has_pipeline=support.has_pipeline, grouped_widths=support.grouped_widths)
    if scale == 1 and all(_attention(each, support, scale) == each for each in profile.attention):
        return profile
    loaded = {layer: _layer(layer, support, scale) for layer in (*profile.whole, profile.encoders)}
    return replace(
        profile,
        first=loaded[profile.first],
        layers=[loaded[layer] for layer in profile.layers],
        last=loaded[profile.last],
        head=loaded[profile.head],
        encoders=loaded[profile.encoders],
        loaded_bytes=scale * profile.loaded_bytes,
    )


def _layer(layer: Layer, support: Support, scale: int) -> Layer:
    """No model with experts is loaded in 32 bits."""
    return replace(
        layer,
        divided_bytes=scale * layer.divided_bytes,
        copied_bytes=scale * layer.copied_bytes,
        key_value_bytes={heads: scale * size for heads, size in layer.key_value_bytes.items()},
        table_bytes=scale * layer.table_bytes,
        ngram_bytes=scale * layer.ngram_bytes,
        tied_bytes=scale * layer.tied_bytes,
        matmul_bytes=scale * layer.matmul_bytes,
        attention=[_attention(each, support, scale) for each in layer.attention],
    )


def _attention(attention: Attention, support: Support, scale: int) -> Attention:
    if attention.window and not support.keeps_windows:
        attention = replace(attention, span="full", window=None)
    if attention.latent and not support.keeps_latent:
        values = attention.heads * (attention.key_dim + attention.value_dim)
        attention = replace(attention, latent=False, kv_heads=attention.heads, cached_values=values)
    return attention if scale == 1 else replace(attention, cached_values=scale * attention.cached_values)
