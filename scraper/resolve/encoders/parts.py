"""What vision encoders hold outside their layers."""

from scraper.resolve.encoders.tensors import Weights, attention, chain, layer_norm, position_table, rms_norm
from scraper.resolve.encoders.traits import Part, Sizes
from scraper.resolve.parts.base import linear, tensor
from scraper.schema.roles import Role

RGB = 3


def patches(*, bias: bool, frames: str | None = None, channels: str | None = "num_channels") -> Part:
    """The projection of a patch's pixels. `frames` and `channels` are the keys of those sizes, if they can vary."""

    def part(sizes: Sizes) -> Weights:
        depth = (sizes.own.size(channels, RGB) if channels else RGB) * (sizes.own.size(frames) if frames else 1)
        return linear(Role.ENCODER, depth * sizes.area("patch_size"), sizes.width, bias, name="patches")

    return part


def patch_count(sizes: Sizes) -> int:
    (height, width), (patch_height, patch_width) = sizes.sides("image_size"), sizes.sides("patch_size")
    return (height // patch_height) * (width // patch_width)


def patch_positions(sizes: Sizes) -> Weights:
    return position_table(patch_count(sizes), sizes.width)


def positions(*keys: str) -> Part:
    """A learned table with one axis for each key."""
    return lambda sizes: position_table(*map(sizes.own.size, keys), sizes.width)


def vector(name: str) -> Part:
    return lambda sizes: tensor(name, sizes.width)


def class_token(sizes: Sizes) -> Weights:
    return tensor("class token", sizes.width) + tensor("class position", sizes.width)


def norm(sizes: Sizes) -> Weights:
    return layer_norm(sizes.width)


def rms(sizes: Sizes) -> Weights:
    return rms_norm(sizes.width)


def pooling_head(sizes: Sizes) -> Weights:
    width = sizes.width
    mlp = chain("pooling mlp", width, sizes.own.size("intermediate_size"), width, bias=True)
    return tensor("probe", width) + attention("pooling", width, width, width, bias=True) + layer_norm(width) + mlp
