"""The traits in which multimodal wrappers differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scraper.resolve.encoders.traits import AttachedEncoder


@dataclass(frozen=True, slots=True)
class Wrapper:
    """How one model type joins encoders to a text decoder."""

    decoder: str | None = None  # its type where the config names none, unless that is "<wrapper>_text"
    encoders: Sequence[AttachedEncoder] = ()  # any others that the config shows are sized as plain ViTs
    model_class: str | None = None  # unless it is the type's name and "ForConditionalGeneration"

    # What transformers does with the decoder's settings. A config that says otherwise costs the count its exactness.
    flat: bool = False  # it reads them from the top level too
    tied: bool | None = None  # it ties the head, or doesn't, whatever the config says
    defers_tying: bool = False  # only the decoder's section decides that
    own_decoder_defaults: bool = False  # it fills in omitted sizes itself
    head_sizes: Mapping[str, int] = field(default_factory=dict)  # top-level keys that size its head, with defaults

    checked: bool = True  # against transformers' own count
