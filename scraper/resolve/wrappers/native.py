"""The wrappers that transformers has classes for."""

from dataclasses import replace

from scraper.resolve.encoders import audio, images, merging, parts, projectors, resamplers, sam, speech, vision
from scraper.resolve.encoders.projectors import newline, single, two_layers
from scraper.resolve.encoders.traits import AttachedEncoder, Encoder, Part
from scraper.resolve.wrapper import Wrapper


def _vision(encoder: Encoder, *projector: Part) -> AttachedEncoder:
    return AttachedEncoder(encoder, projector)


def _any_vision(usual: Encoder, *projector: Part) -> AttachedEncoder:
    return AttachedEncoder(usual, projector, choices=vision.BACKBONES)


def _audio(encoder: Encoder, *projector: Part) -> AttachedEncoder:
    return AttachedEncoder(encoder, projector, key="audio_config")


def _any_whisper(*projector: Part) -> AttachedEncoder:
    return replace(_audio(audio.WHISPER, *projector), choices=audio.BACKBONES)


def _optional(*encoders: AttachedEncoder) -> list[AttachedEncoder]:
    return [replace(encoder, optional=True) for encoder in encoders]


def _speaking(**encoders: Encoder) -> list[AttachedEncoder]:
    return [AttachedEncoder(encoder, key=key, switch="enable_audio_output") for key, encoder in encoders.items()]


_GEMMA_PROJECTOR = single("output_proj_dims", bias=False)
_MISTRAL = [_any_vision(vision.PIXTRAL, projectors.mistral)]
_GLM46 = AttachedEncoder(merging.GLM4V, choices=dict.fromkeys(("glm4v_vision", "glm4v_moe_vision"), merging.GLM4V))
_ERNIE = Wrapper(
    "ernie4_5_vl_moe_text", [_vision(merging.ERNIE, projectors.ernie)], "Ernie4_5_VLMoeForConditionalGeneration"
)

WRAPPERS = {
    # LLaVA's line: any backbone, then a small projector.
    "aria": Wrapper(encoders=[_any_vision(vision.IDEFICS3, resamplers.aria)]),
    "aya_vision": Wrapper("cohere2", [_any_vision(vision.SIGLIP, projectors.aya)]),
    "cohere2_vision": Wrapper("cohere2", [_any_vision(vision.SIGLIP, projectors.cohere)]),
    "deepseek_vl": Wrapper("llama", [_any_vision(vision.SIGLIP, two_layers)]),
    "deepseek_vl_hybrid": Wrapper(
        "llama",
        [
            _any_vision(vision.SIGLIP, projectors.half_width),
            AttachedEncoder(sam.SAM, (sam.hybrid_projector,), "high_res_vision_config", {"sam_vision_model": sam.SAM}),
        ],
    ),
    "gemma3": Wrapper(encoders=[_any_vision(vision.SIGLIP, parts.rms, single(bias=False))]),
    "lfm2_vl": Wrapper("lfm2", [_any_vision(vision.SIGLIP2, projectors.lfm2)]),
    "lighton_ocr": Wrapper("qwen3", [_any_vision(vision.PIXTRAL, projectors.lighton)]),
    "llava": Wrapper("llama", [_any_vision(vision.CLIP, projectors.llava)]),
    "llava_next": Wrapper("llama", [_any_vision(vision.CLIP, projectors.llava, newline)]),
    "llava_next_video": Wrapper(
        "llama", [_any_vision(vision.CLIP, projectors.llava, newline, projectors.video_pooling)]
    ),
    "llava_onevision": Wrapper("qwen2", [_any_vision(vision.SIGLIP, projectors.llava, newline)]),
    "mistral3": Wrapper("mistral", _MISTRAL),
    "mistral_large4": Wrapper(encoders=_MISTRAL),
    "paligemma": Wrapper("gemma", [_any_vision(vision.SIGLIP, projectors.paligemma)]),
    "video_llava": Wrapper("llama", [replace(_any_vision(vision.CLIP, projectors.llava), copies=2)]),
    "vipllava": Wrapper("llama", [_any_vision(vision.CLIP, projectors.vipllava)]),
    # An encoder of their own.
    "blip-2": Wrapper("opt", [_vision(vision.BLIP, resamplers.blip)], defers_tying=True),
    "fuyu": Wrapper("persimmon", [AttachedEncoder(vision.FUYU, key=None)], "FuyuForCausalLM", flat=True),
    "got_ocr2": Wrapper("qwen2", [_vision(sam.GOT, sam.got_projector)], own_decoder_defaults=True),
    "idefics2": Wrapper("mistral", [_vision(vision.IDEFICS2, resamplers.perceiver)]),
    "idefics3 smolvlm": Wrapper("llama", [_vision(vision.IDEFICS3, projectors.idefics3)]),
    "instructblip instructblipvideo": Wrapper(
        "opt", [_vision(vision.BLIP, resamplers.instructblip)], defers_tying=True
    ),
    "internvl": Wrapper("qwen2", [_vision(vision.INTERN, projectors.internvl)]),
    "janus": Wrapper(
        "llama", [_vision(vision.JANUS, projectors.janus), AttachedEncoder(images.JANUS, key="vq_config")]
    ),
    "kimi_k25": Wrapper("deepseek_v3", [_vision(vision.MOONVIT, projectors.kimi)]),
    "llama4": Wrapper(encoders=[_vision(vision.LLAMA4, projectors.llama4)], tied=False),
    "minimax_m3_vl": Wrapper(
        encoders=[_vision(vision.MINIMAX, projectors.minimax)], model_class="MiniMaxM3SparseForConditionalGeneration"
    ),
    "mllama": Wrapper("mllama_text_model", [_vision(vision.MLLAMA, single("vision_output_dim", bias=True))]),
    "muse_glimmer": Wrapper(encoders=[_vision(vision.MUSE, projectors.muse)]),
    "ovis2": Wrapper(
        "qwen2",
        [_vision(vision.OVIS2, projectors.ovis)],
        tied=True,
        head_sizes={"hidden_size": 1536, "vocab_size": 151_643},
    ),
    "paddleocr_vl": Wrapper(encoders=[_vision(vision.PADDLE, projectors.paddle)], flat=True, tied=True),
    "qianfan_ocr": Wrapper("qwen3", [_vision(vision.INTERN.with_defaults(attention_bias=True), projectors.internvl)]),
    "step3p7": Wrapper("step3p5", [_vision(vision.STEP, projectors.step)]),
    "video_llama_3": Wrapper("qwen2", [_vision(vision.VIDEO_LLAMA, two_layers)]),
    # Qwen2-VL's line.
    "cosmos3_omni": Wrapper("qwen3_vl_text", [_vision(merging.QWEN3)]),
    "ernie4_5_vl_moe ernie4_5_moe_vl": _ERNIE,
    "exaone4_5": Wrapper("exaone4", [_vision(merging.EXAONE)]),
    "glm46v": Wrapper("glm4v_text", [_GLM46]),
    "glm4v glm4v_moe": Wrapper(encoders=[_vision(merging.GLM4V)]),
    "glm5_next": Wrapper(encoders=[_vision(merging.GLM5)]),
    "glm_ocr": Wrapper(encoders=[_vision(merging.GLM_OCR)]),
    "llava_onevision1_5": Wrapper("qwen3", [_vision(merging.RICE)]),
    "qwen2_5_vl": Wrapper(encoders=[_vision(merging.QWEN2_5)], flat=True),
    "qwen2_vl": Wrapper(encoders=[_vision(merging.QWEN2)], flat=True),
    "qwen3_5 qwen3_5_moe qwen4_exp": Wrapper(encoders=[_vision(merging.QWEN3_5)]),
    "qwen3_vl qwen3_vl_moe": Wrapper(encoders=[_vision(merging.QWEN3)]),
    "qwen4 qwen4_moe": Wrapper(encoders=[_vision(merging.QWEN4)]),
    # Audio.
    "audioflamingo3": Wrapper("qwen2", [_any_whisper(projectors.flamingo)], tied=False),
    "glmasr": Wrapper("llama", [_audio(audio.GLM, projectors.glm_audio)], own_decoder_defaults=True),
    "granite_speech granite_speech_plus": Wrapper(
        "granite", [AttachedEncoder(audio.GRANITE, (resamplers.granite,), key="encoder_config")]
    ),
    "qwen2_audio": Wrapper("qwen2", [_any_whisper(single(bias=True))], tied=False),
    "voxtral": Wrapper("llama", [_any_whisper(projectors.voxtral)], tied=False, own_decoder_defaults=True),
    # Vision and audio.
    "gemma3n": Wrapper(encoders=[_audio(audio.GEMMA3N, projectors.gemma3n)], checked=False),
    "gemma4": Wrapper(
        encoders=_optional(_vision(vision.GEMMA4, projectors.gemma4_vision), _audio(audio.GEMMA4, _GEMMA_PROJECTOR))
    ),
    "gemma4_unified": Wrapper(
        encoders=_optional(
            _vision(vision.GEMMA4_UNIFIED, _GEMMA_PROJECTOR), _audio(audio.GEMMA4_UNIFIED, _GEMMA_PROJECTOR)
        )
    ),
    "phi4_multimodal": Wrapper(
        encoders=[_vision(vision.PHI4, projectors.phi4_vision), _audio(audio.PHI4, projectors.phi4_audio)],
        model_class="Phi4MultimodalForCausalLM",
        flat=True,
    ),
    # Qwen's Omni models hold a thinker, which is a wrapper itself, and the parts that speak its answer.
    "qwen2_5_omni": Wrapper(
        encoders=_speaking(talker_config=speech.QWEN2_5_TALKER, token2wav_config=speech.TOKEN_TO_WAVE), checked=False
    ),
    "qwen2_5_omni_thinker": Wrapper("qwen2_5_omni_text", [_vision(merging.QWEN2_5), _audio(audio.QWEN2_5)]),
    "qwen3_omni_moe": Wrapper(
        encoders=_speaking(talker_config=speech.QWEN3_TALKER, code2wav_config=speech.CODE_TO_WAVE), checked=False
    ),
    "qwen3_omni_moe_thinker": Wrapper("qwen3_omni_moe_text", [_vision(merging.QWEN3), _audio(audio.QWEN3)]),
    # We know only the decoder of these.
    "emu3": Wrapper("emu3_text_model"),
    "fast_vlm": Wrapper("qwen2"),
    "glmga": Wrapper("glm4v_text"),
    "hyperclovax_vision_v2": Wrapper("hyperclovax"),
    "inkling_mm_model": Wrapper("inkling_text"),
    "lfm3_vl": Wrapper("lfm3"),
    "minicpm_ocr minicpmv4_6 minicpmv4_7": Wrapper("qwen3_5_text"),
    "nemotron_h_omni": Wrapper("nemotron_h"),
    "perception_lm": Wrapper("llama"),
}
