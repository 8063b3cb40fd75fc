"""Keys that building the blocks did not read, although they look as if they add or remove weights."""

import re

from scraper.common.text import printable
from scraper.resolve.config import Config
from scraper.resolve.family import Family
from scraper.resolve.fields import LAYOUT_KEYS, STRUCTURAL_KEYS

# Words that name a part of a decoder or one of its sizes.
_STRUCTURAL = re.compile(
    r"(?:^|[_.])(?:layers?|experts?|moe|heads?|dims?|size|rank|width|depth|latent|lora|adapters?|mlp|ffn|gqa|kv|gate[ds]?"
    r"|loops?|recur\w*|shared?|streams?|m?hc|[en]+gram|memory|mamba|ssm|conv|bias|sinks?)(?:$|[_.])"
)
# Words that show a key to be about something else.
_HARMLESS = re.compile(
    "|".join(
        (
            r"^_|drop|eps|init|loss|aux|batch|capacity|dispatch|^[etp]p_|fp32|float32|dtype|quant|kernels$",  # training
            r"scal|factor|multiplier|alpha|beta|limit|clip|clamp|cap$|bound|theta|rope|rotary|alibi",  # constants
            r"act$|activation|swiglu|rout|topk|norm|group|sinkhorn|hash",  # functions, and the choice of experts
            r"window|chunk|block_?size|blocksparse|sparse_|token|pad|vocab|position|no_repeat",  # lengths
            r"head_dim$|dt_rank|step_rank|kda_layers|^lm_head$",  # these follow from other keys
            r"dim_model_base",  # muP scales by it
            r"mtp|nextn|dspark",  # layers that the count leaves out
            r"vision|visual|vit_|image|img|patch|pixel|pool|spatial|temporal|audio|mm_",  # encoders
        )
    )
)
# Words for vectors and for the order of layers, which cannot add much.
_SMALL = re.compile(r"bias|norm|sink|qk_ln|interval|every_n")
# Sizes that a family without a use for them still has in its configs.
_USUAL_KEYS = frozenset(("num_attention_heads", "num_key_value_heads", "num_global_key_value_heads", "kv_channels"))
_DISTINCTIVE_SIZE = 64  # a smaller number may equal one that was read by chance
_KEYS_IN_A_NOTE = 4


def check_unread(family: Family, config: Config) -> None:
    """Call it once the blocks are built."""
    # A key among the defaults is the family's own, so the oracle has seen what it does.
    unread = config.values.keys() - config.consulted - config.defaults.keys() - {*family.implied, *family.idle_keys}
    unmodelled = sorted(filter(config.values.get, {*(unread & STRUCTURAL_KEYS), *family.unmodelled}))
    for key in unmodelled:
        config.doubt(f"{config.path}{key} is set, and what it changes in this family is not modelled.")
    suspects = sorted(
        key for key in unread - STRUCTURAL_KEYS - LAYOUT_KEYS - _USUAL_KEYS if _looks_structural(key[:100], config)
    )
    for start in range(0, len(suspects), _KEYS_IN_A_NOTE):
        keys = ", ".join(config.path + key for key in suspects[start : start + _KEYS_IN_A_NOTE])
        config.doubt(f"Not read, although it may change the model's shape: {keys}.")
    large = [config.path + key for key in sorted({*unmodelled, *suspects}) if not _SMALL.search(key)]
    if large:
        config.notes.far_too_low = printable(
            "The estimate may be far too low, because keys that look like weights were not read: "
            f"{', '.join(large[:_KEYS_IN_A_NOTE])}."
        )
        config.doubt(config.notes.far_too_low)


def _looks_structural(key: str, config: Config) -> bool:
    value, name = config.values.get(key), key.lower()
    if not value or isinstance(value, str) or not _STRUCTURAL.search(name):
        return False
    if _HARMLESS.search(name) and not name.startswith(("engram", "ngram")):
        return False
    # Many configs state a size twice, under two names.
    known = [read.value for read in config.dimensions.values() if read.value >= _DISTINCTIVE_SIZE]
    return not all(size in known for size in (value if isinstance(value, list) else [value]))
