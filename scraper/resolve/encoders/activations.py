"""How many numbers an encoder holds while it runs, which engines set memory aside for."""

from collections.abc import Mapping

from scraper.resolve.encoders.tensors import Weights
from scraper.resolve.encoders.traits import Sizes
from scraper.schema.architecture import EncoderActivations

_USUAL_POSITIONS_PER_TOKEN = 4  # two by two patches
_LARGEST_MERGE = 1024
_MERGED_SIDE_KEYS = ("spatial_merge_size", "merge_size", "pooling_kernel_size", "scale_factor")
_RESAMPLED_PATCHES = 1024  # a resampler's queries read a slice of 448 by 448 pixels
# The limit is in the processor's file, which isn't read. This is that of Qwen's, from which such encoders descend.
_VIDEO_ENCODER_TOKENS = 16_384


def describe_activations(sizes: Sizes, layer: Weights) -> EncoderActivations:
    # Read without the usual checks, as a bad value here must not cost the model its count.
    stated = {**sizes.wrapper.values, **sizes.own.defaults, **sizes.own.values}
    counts = {key: value for key, value in stated.items() if type(value) is int and value > 0}
    # Attention has four square matrices. Each of the others is as wide as one of the MLP's tensors.
    mlp_values = sum(weight.parameters for weight in layer if len(weight.shape) == 2) // sizes.width - 4 * sizes.width
    return EncoderActivations(
        width=sizes.width,
        mlp_values=max(0, mlp_values),
        positions_per_token=max(1, min(_positions_per_token(counts), _LARGEST_MERGE)),
        largest_input_tokens=_VIDEO_ENCODER_TOKENS if "temporal_patch_size" in counts else 0,
    )


def _positions_per_token(counts: Mapping[str, int]) -> int:
    if {"mm_tokens_per_image", "image_size", "patch_size"} <= counts.keys():
        return int((counts["image_size"] // counts["patch_size"]) ** 2) // counts["mm_tokens_per_image"]
    if "query_num" in counts:
        return _RESAMPLED_PATCHES // counts["query_num"]
    return next((counts[key] ** 2 for key in _MERGED_SIDE_KEYS if key in counts), _USUAL_POSITIONS_PER_TOKEN)
