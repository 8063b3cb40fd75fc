"""Compare whole wrappers with transformers, in every way of nesting the decoder and of tying its head."""

import sys
import warnings
from collections.abc import Iterator
from itertools import product

import transformers

from scraper.common.jsonio import Json
from scraper.resolve import resolve
from scripts.oracle.encoders import DECODER, DECODER_EXTRAS, SAME_WIDTH, checked_types, model_class_of
from scripts.oracle.reference import build

_TYINGS = ({}, {"tie_word_embeddings": True}, {"tie_word_embeddings": False})
# The wrapper's usual decoder, one that is untied by default, and one that is tied.
_DECODERS = ({}, {"model_type": "llama"}, {"model_type": "gemma2"})


def configs(model_type: str) -> Iterator[Json]:
    config_class = transformers.CONFIG_MAPPING[model_type]
    encoders = {key: {"initializer_range": 0.02} for key in config_class.sub_configs if key != "text_config"}
    outer = {"model_type": model_type, "architectures": [model_class_of(model_type).__name__], **encoders}
    sizes = {"hidden_size": SAME_WIDTH.get(model_type, 256), "intermediate_size": 96, "vocab_size": 1000}
    decoder = DECODER | sizes | DECODER_EXTRAS.get(model_type, {})
    yield from (decoder | outer | tying for tying in _TYINGS)
    if section_class := config_class.sub_configs.get("text_config"):
        kinds = _DECODERS if section_class is transformers.AutoConfig else _DECODERS[:1]
        for own, inner, kind in product(_TYINGS, _TYINGS, kinds):
            yield outer | own | {"text_config": decoder | inner | kind}


def main() -> int:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    promised = wrong = 0
    for config in (config for model_type in sys.argv[1:] or checked_types() for config in configs(model_type)):
        ours = resolve(config)
        if not ours.exact:
            continue
        try:
            theirs = sum(weight.numel() for weight in build(config).parameters())
        except Exception:  # transformers refuses with many types
            continue
        promised += 1
        if ours.parameters != theirs:
            wrong += 1
            print(f"off by {ours.parameters - theirs:+,}: {config}")
    print(f"transformers {transformers.__version__}: {promised} configs marked exact, {wrong} wrong")
    return 1 if wrong or not promised else 0


if __name__ == "__main__":
    sys.exit(main())
