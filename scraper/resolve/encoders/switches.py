"""The keys by which a config says that its checkpoint lacks an encoder that it still describes.

MLX's `skip_vision` is not one of them: it only leaves the encoder unquantised.
"""

import re

from scraper.resolve.config import Config

_TEXT_ONLY = ("language_model_only", "text_only")
_VERBS = ("init", "enable", "use", "has")  # as in MiniCPM-o's init_vision, init_audio and init_tts
# The word in a switch, and the keys of the encoders that it governs.
_GOVERNED = {"vision": "vision|visual|vit|image|img", "audio": "audio|sound|whisper", "tts": "tts"}


def is_text_only(wrapper: Config) -> bool:
    return any(wrapper.values.get(key) is True for key in _TEXT_ONLY)


def is_switched_off(encoder_key: str, wrapper: Config) -> bool:
    """Only a publisher's own code heeds these switches, so one that is off costs the count its exactness."""
    words = [word for word, keys in _GOVERNED.items() if re.search(keys, encoder_key)]
    for switch in (f"{verb}_{word}" for word in words for verb in _VERBS):
        if wrapper.values.get(switch) is False:
            wrapper.doubt(f"{wrapper.path}{switch} is off, so the checkpoint is taken to lack that encoder.")
            return True
    return False
