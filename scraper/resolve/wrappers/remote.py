"""The wrappers that ship their own code on the Hub. Their counts are never marked exact."""

from dataclasses import replace

from scraper.resolve.encoders import audio, projectors, resamplers, sam, vision
from scraper.resolve.encoders.traits import AttachedEncoder
from scraper.resolve.wrapper import Wrapper


def _remote(decoder: str | None, model_class: str | None, *encoders: AttachedEncoder) -> Wrapper:
    return Wrapper(decoder, encoders, model_class, checked=False)


_CLIP_LARGE = vision.CLIP.with_defaults(**vision.LARGE, patch_size=14)
# Its first two versions name a timm model instead.
_MINICPM = AttachedEncoder(vision.MINICPM, (resamplers.minicpm,), optional=True)
_OVIS = AttachedEncoder(
    vision.OVIS2,
    (projectors.ovis_tokenizer,),
    "visual_tokenizer_config.backbone_config",
    choices={"aimv2": vision.OVIS2, "siglip_vision_model": vision.SIGLIP},
)
_OVIS2_5 = AttachedEncoder(
    vision.IDEFICS2.with_defaults(image_size=512, patch_size=16), (projectors.ovis2_5,), optional=True
)
_MOLMO = AttachedEncoder(vision.MOLMO, (resamplers.molmo,), built_in=True)
_PHI3 = AttachedEncoder(_CLIP_LARGE.with_defaults(image_size=336), (projectors.phi3,), "img_processor", built_in=True)
_DEEPSEEK_SAM = AttachedEncoder(sam.SAM, (sam.downsampler,), built_in=True)
# The checkpoint keeps the first of CLIP's two outer norms only.
_DEEPSEEK_CLIP = AttachedEncoder(
    replace(_CLIP_LARGE, parts=_CLIP_LARGE.parts[:-1]), (projectors.deepseek_ocr,), built_in=True
)

WRAPPERS = {
    "GOT": _remote("qwen2", "GOTQwenForCausalLM", AttachedEncoder(sam.SAM, (sam.got_projector,), built_in=True)),
    "deepseek_ocr": _remote("deepseek_v2", "DeepseekOCRForCausalLM", _DEEPSEEK_SAM, _DEEPSEEK_CLIP),
    "deepseek_vl_v2": _remote("deepseek_v2", None),
    "internvl_chat": _remote(None, "InternVLChatModel", AttachedEncoder(vision.INTERN_CHAT, (projectors.internvl,))),
    "kimi_vl": _remote("deepseek_v3", None),
    "minicpmo": _remote(
        None, "MiniCPMO", _MINICPM, AttachedEncoder(audio.WHISPER, (projectors.two_layers,), "audio_config")
    ),
    "minicpmv": _remote(None, "MiniCPMV", _MINICPM),
    "molmo": _remote(None, "MolmoForCausalLM", _MOLMO),
    "ovis": _remote(None, "Ovis", _OVIS),
    # The second key is the one in transformers' copy of it.
    "ovis2_5": _remote("qwen3", "Ovis2_5", *(replace(_OVIS2_5, key=key) for key in ("vit_config", "vision_config"))),
    "phi3_v": _remote(None, "Phi3VForCausalLM", _PHI3),
}
