"""Which weights a deployment runs, and how many bytes each of them takes."""

import re
from functools import cache
from math import ceil

from scraper.common.errors import UsageError
from scraper.common.text import printable
from scraper.estimate.encodings import RECIPES, Recipe, recipe_bits, terms_bits
from scraper.estimate.gguf_mix import MIXES
from scraper.estimate.weight_bits import HALF_BITS, WeightBits
from scraper.plan.weights.estimator import (
    Format,
    Shapes,
    WeightEstimator,
    Weights,
    WeightSource,
    has_mxfp4_experts,
    resized,
)
from scraper.plan.weights.published import (
    DEFAULT_GGUF,
    QUANT_NAMES,
    is_gguf_only,
    is_served,
    known_name,
    nearest_mix,
    number_type,
    variants_of_type,
)
from scraper.schema.copies import Copy
from scraper.schema.encoding import Encoding
from scraper.schema.gguf import Variant
from scraper.schema.record import Record

_HALF_NAMES = ("F16", "BF16")
_TAG = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_NOT_A_MODEL = re.compile(r"imatrix|mmproj|mtp-|dflash-|eagle3-|dspark-")
_WIDE_FROM, _NARROW_BELOW = 24, 14  # mean bits


class UnknownQuantError(UsageError):
    """The name is neither one that can be estimated nor one that this model is published in."""


def choose_weights(
    estimator: WeightEstimator,
    *,
    quant: str | None = None,
    weight_bits: float | None = None,
    wants_gguf: bool | None = None,
) -> Weights:
    """`wants_gguf` says which files a name means, if that is settled."""
    record = estimator.record
    if weight_bits is not None:
        return _floor(estimator, weight_bits)
    if quant is not None:
        return _quantised(estimator, quant, is_gguf_only(record) if wants_gguf is None else wants_gguf)
    if is_gguf_only(record):
        return _default_gguf(estimator)
    if wants_gguf and has_mxfp4_experts(record):
        return _quantised(estimator, "mxfp4", means_gguf=True)
    if wants_gguf and record.quantization is None and (half := _published_gguf(estimator, _HALF_NAMES)):
        return half
    return _as_published(estimator, record)


def _floor(estimator: WeightEstimator, bits: float) -> Weights:
    label = f"{bits:g}-bit floor"
    if estimator.parameters is None:
        return estimator.unknown(label, "no parameter count could be computed", None)
    size = ceil(estimator.parameters * bits / 8)
    sentence = (
        f"{bits:g} bits for every weight is a floor: real quantisations add scales, and keep some weights wider. "
        "--quant gives a real size."
    )
    uniform = WeightBits.uniform(estimator.shapes.architecture, bits)
    return Weights(size, size, "requested", label, sentence, uniform.fitted(size))


def _as_published(estimator: WeightEstimator, source: Record) -> Weights:
    memory, format = source.memory, _published_format(source)
    stored, label = memory.weight_bytes, _label(format)
    if not stored and format:
        return estimator.unknown(label, memory.weights_unknown_reason or "the record doesn't hold it", format)
    if not stored:
        sentence = "The repository doesn't say what precision its weights have, so they are sized at 16 bits."
        assumed = estimator.estimate(estimator.shapes.half_bits, "assumed", label, sentence, None)
        return assumed._replace(repository=source.id, revision=source.revision)

    mean_bits = 8 * stored / estimator.parameters if estimator.parameters else HALF_BITS
    is_wide = not format and mean_bits >= _WIDE_FROM
    loaded = memory.loaded_bytes or (stored // 2 if is_wide else stored)
    origin: WeightSource = memory.weight_bytes_source or "estimated"
    basis = "at the size of its files" if origin == "files" else "at a size estimated from its config"
    sentence = f"The weights are those published in {printable(source.id)}, {basis}."
    if is_wide:
        sentence += " They are stored at 32 bits, and engines load them at 16."
    elif loaded < 0.99 * stored:
        sentence += " Engines don't load all that it stores, such as multi-token-prediction layers."
    elif not format and mean_bits < _NARROW_BELOW:
        label = f"about {mean_bits:.0f}-bit"
    origin = origin if source is estimator.record else "variant"
    bits = _published_bits(source, estimator.shapes, mean_bits)
    weights = Weights(stored, loaded, origin, label, sentence, bits, format)
    return resized(weights._replace(repository=source.id, revision=source.revision, is_stored_wide=is_wide), loaded)


def _published_bits(source: Record, shapes: Shapes, mean_bits: float) -> WeightBits:
    if source.memory.packing:
        return terms_bits(source.memory.packing.terms, shapes.architecture)
    if source.quantization is None:
        return shapes.half_bits
    if (kind := number_type(source)) in RECIPES:
        return shapes.recipe_bits(kind)
    bare = Recipe(source.quantization.format, Encoding("", source.quantization.bits or mean_bits), "")
    return recipe_bits(bare, shapes.architecture)


def _published_format(source: Record) -> Format | None:
    if source.quantization is None:
        return None
    packing = source.memory.packing
    kind = number_type(source)
    usual = RECIPES[kind].encoding.activation_bits if kind in RECIPES else None
    facts = (packing.group_size, packing.block_rows, packing.activation_bits) if packing else (None, None, usual)
    bits = source.quantization.bits or (RECIPES[kind].encoding.bits if kind in RECIPES else None)
    return Format(source.quantization.format, kind, bits, *facts)


def _label(format: Format | None) -> str:
    if format is None:
        return "16-bit"
    numbers = format.type or (format.bits and f"{format.bits:g}-bit")
    return f"{numbers} ({format.method})" if numbers and numbers != format.method else format.method


def _quantised(estimator: WeightEstimator, quant: str, means_gguf: bool) -> Weights:
    record, name = estimator.record, known_name(quant, means_gguf=means_gguf)
    spellings = (quant, name or quant)
    # Some names are both a checkpoint's and a GGUF file's.
    if name == "MXFP4_MOE" or (name == "mxfp4" and means_gguf and record.architecture == "moe"):
        name, spellings = "MXFP4_MOE", ("MXFP4", "MXFP4_MOE")
    if name in RECIPES and (checkpoint := estimator.copies.checkpoint(name)):
        return _as_published(estimator, checkpoint)
    if name in _HALF_NAMES and not means_gguf:
        return _unquantised(estimator)
    if (means_gguf or name not in RECIPES) and (variant := _published_gguf(estimator, spellings)):
        return variant
    if name is None:
        names = {printable(each.name, 40) for copy in estimator.copies.gguf for each in copy.variants}
        published = ", ".join(sorted(names - set(QUANT_NAMES)))
        raise UnknownQuantError(
            f"{printable(quant, 40)!r} is not a known quantisation; use best, published, one of "
            + ", ".join(QUANT_NAMES)
            + (f", or one that this model is published in: {published}" if published else "")
        )
    return _estimated_gguf(estimator, name) if name in MIXES else _recipe(estimator, name)


def _unquantised(estimator: WeightEstimator) -> Weights:
    record, label = estimator.record, _label(None)
    if record.quantization is None and (own := _as_published(estimator, record)).label == label:
        return own
    sentence = "The repository has no 16-bit checkpoint, so one is sized from its parameters."
    return estimator.estimate(estimator.shapes.half_bits, "quantized", label, sentence, None)


def _default_gguf(estimator: WeightEstimator) -> Weights:
    """Q4_K_M, as llama.cpp's own downloader picks, or else the variant nearest to it in size."""
    chosen = _estimated_gguf(estimator, DEFAULT_GGUF)
    own = next((copy for copy in estimator.copies.gguf if copy.id == estimator.record.id), None)
    if own:
        usual = chosen.stored_bytes or 0
        nearest = min(own.variants, key=lambda variant: (variant.name != DEFAULT_GGUF, abs(variant.bytes - usual)))
        chosen = _variant(estimator, own, nearest)
        if len(own.variants) == 1:  # there is no choice to speak of
            return chosen
    return chosen._replace(sentence=f"{chosen.sentence} {chosen.label} is the default; --quant picks another.")


def _published_gguf(estimator: WeightEstimator, names: tuple[str, ...]) -> Weights | None:
    found = [(copy, variants_of_type(copy, names)) for copy in estimator.copies.gguf]
    lower = [name.lower() for name in names]
    # A file of that very name comes before one that only has the name in its own, such as UD-Q4_K_M.
    found = sorted((pair for pair in found if pair[1]), key=lambda pair: pair[1][0].name.lower() not in lower)
    if not found:
        return None
    copy, (variant, *others) = found[0]
    weights = _variant(estimator, copy, variant)
    if not others:
        return weights
    rest = ", ".join(printable(other.name, 60) for other in others)
    return weights._replace(sentence=f"{weights.sentence} Other files have that type, and --quant takes: {rest}.")


@cache
def _gguf(mix: str) -> Format:
    return Format("gguf", has_superblocks="_K" in mix or mix.startswith("IQ"))


def _variant(estimator: WeightEstimator, copy: Copy, variant: Variant) -> Weights:
    # llama.cpp skips the multi-token-prediction layers in a file.
    records = (estimator.record, *estimator.copies.relatives)
    count = next((each.counts.gguf for each in records if each.id == copy.id), None)
    surplus = 1 + count.mtp / count.total if count and count.mtp and count.total else estimator.gguf_surplus
    label, loaded = printable(variant.name, 60), round(variant.bytes / surplus)
    sentence = f"The weights are the {label} published in {printable(copy.id)}, at the size of its files."
    mix = nearest_mix(variant.name, 8 * loaded / (estimator.parameters or loaded))
    return Weights(
        stored_bytes=variant.bytes,
        loaded_bytes=loaded,
        source="variant",
        label=label,
        sentence=sentence,
        bits=estimator.gguf_bits(mix).fitted(loaded, evenly=True),
        format=_gguf(mix),
        repository=copy.id,
        revision=copy.revision,
        files=tuple(variant.files),
        tag=_tag(copy, variant),
        projector_bytes=copy.projector_bytes or 0,
    )


def _tag(copy: Copy, variant: Variant) -> str | None:
    """What makes `-hf` take this file and no other: `find_best_model` in llama.cpp's common/download.cpp."""
    tag, path = variant.name, next(iter(variant.files), "")
    if not _TAG.fullmatch(tag) or _NOT_A_MODEL.search(path.rpartition("/")[2]):
        return None
    is_found = re.search(rf"(^|[-./]){tag}[.-]", path, re.IGNORECASE)
    # It takes the first that matches, and older versions don't look at what precedes the tag.
    matches = re.compile(rf"{tag}[.-]", re.IGNORECASE).search
    namesakes = [each for each in copy.variants if any(map(matches, each.files))]
    return tag if is_found and namesakes == [variant] else None


def _estimated_gguf(estimator: WeightEstimator, name: str) -> Weights:
    sentence = (
        f"No published {name} is known, so its size is estimated from llama.cpp's mix of types{_caveat(estimator)}."
    )
    if unlisted := next((copy for copy in estimator.copies.gguf if not copy.variants), None):
        sentence += f" {printable(unlisted.id)} may have it, and a refresh of the dataset lists its files."
    if estimator.shapes.architecture.encoders:
        sentence += " The vision or audio encoders are in a further file."
    weights = estimator.estimate(estimator.gguf_bits(name), "quantized", name, sentence, _gguf(name))
    return weights._replace(stored_bytes=weights.loaded_bytes and round(weights.loaded_bytes * estimator.gguf_surplus))


def _recipe(estimator: WeightEstimator, name: str) -> Weights:
    """In a copy that has no record of its own, if there is one."""
    weights = _estimated_recipe(estimator, name)
    copy = next((copy for copy in estimator.copies.listed if copy.format == name), None)
    if copy is None and name == "int4" and (own := _own_four_bits(estimator)):
        return own
    if copy is None or weights.repository:
        return weights
    weights = weights._replace(repository=copy.id, revision=copy.revision)
    sentence = f"The weights are those published in {printable(copy.id)}, at "
    if not (size := copy.weight_bytes):
        return weights._replace(sentence=f"{sentence}a size estimated from the usual layout.")
    published = weights._replace(stored_bytes=size, source="variant", sentence=f"{sentence}the size of its files.")
    return resized(published, size)


def _own_four_bits(estimator: WeightEstimator) -> Weights | None:
    """People ask for int4 when they mean four bits, and a model that is published in FP4 needs no copy for that."""
    if not (is_served(estimator.record) and number_type(estimator.record) in ("mxfp4", "nvfp4")):
        return None
    own = _as_published(estimator, estimator.record)
    return own._replace(sentence=f"No published int4 is known, but {own.label} has four bits too. {own.sentence}")


def _estimated_recipe(estimator: WeightEstimator, name: str) -> Weights:
    recipe, record = RECIPES[name], estimator.record
    encoding = recipe.encoding
    sentence = (
        f"No published {name} is known, so its size is estimated from the usual layout, with {recipe.description} "
        f"and the embedding and head at 16 bits{_caveat(estimator)}."
    )
    format = Format(recipe.method, name, encoding.bits, encoding.group_size, None, encoding.activation_bits)
    weights = estimator.estimate(estimator.shapes.recipe_bits(name), "quantized", name, sentence, format)
    if number_type(record) == name:  # these are its own weights, of which only the size is unknown
        sentence = f"The size of the published {name} is unknown, so it is estimated from the usual layout."
        return weights._replace(sentence=sentence, repository=record.id, revision=record.revision)
    own_format = _published_format(record) if is_served(record) else None
    if own_format and own_format.bits and own_format.bits <= encoding.bits:
        # What its publisher left wide is unlikely to bear quantising.
        own = _as_published(estimator, record)
        if (own.loaded_bytes or 0) > (weights.loaded_bytes or 0):
            sentence = f"No published {name} is known. It is estimated at the size of the published {own.label}."
            size = own.loaded_bytes
            return weights._replace(stored_bytes=size, loaded_bytes=size, bits=own.bits, sentence=sentence)
    return weights


def _caveat(estimator: WeightEstimator) -> str:
    return "" if estimator.record.structure else ", on typical shapes as the record has none"
