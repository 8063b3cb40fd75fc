"""Audio encoders: Whisper's descendants and conformers."""

from dataclasses import replace

from scraper.resolve.encoders.parts import norm, positions
from scraper.resolve.encoders.tensors import Weights, attention, chain, gated_mlp, layer_norm, rms_norm, stacked
from scraper.resolve.encoders.traits import Encoder, Layer, Sizes, vit_sizes
from scraper.resolve.parts.base import linear, tensor
from scraper.schema.roles import Role

_KERNEL = 3
_KERNEL_2D = _KERNEL**2


def _halved(length: int, times: int) -> int:
    """What convolutions of stride 2 leave."""
    return -(-length >> times)


def _whisper_stem(sizes: Sizes) -> Weights:
    first = linear(Role.ENCODER, _KERNEL * sizes.own.size("num_mel_bins"), sizes.width, bias=True, name="convolution 1")
    return first + linear(Role.ENCODER, _KERNEL * sizes.width, sizes.width, bias=True, name="convolution 2")


def _qwen2_5_output(sizes: Sizes) -> Weights:
    out = sizes.own.size("output_dim")
    return linear(Role.ENCODER, sizes.width, out, bias=True, name="output") + tensor("start and end", 2, out)


def _qwen3_ends(sizes: Sizes) -> Weights:
    channels, width = sizes.own.size("downsample_hidden_size"), sizes.width
    return [
        *linear(Role.ENCODER, _KERNEL_2D, channels, bias=True, name="convolution 1"),
        *stacked(2, linear(Role.ENCODER, _KERNEL_2D * channels, channels, bias=True, name="later convolutions")),
        *linear(Role.ENCODER, channels * _halved(sizes.own.size("num_mel_bins"), 3), width, name="input"),
        *chain("output", width, width, sizes.own.size("output_dim"), bias=True),
    ]


WHISPER = Encoder(
    vit_sizes(1280, 5120, 32, 20, num_mel_bins=128, max_source_positions=1500),
    (_whisper_stem, positions("max_source_positions"), norm),
    Layer(key_bias=False),
    spellings={
        "hidden_size": ("d_model", "hidden_size"),
        "intermediate_size": ("encoder_ffn_dim", "intermediate_size"),
        "num_hidden_layers": ("encoder_layers", "num_hidden_layers"),
        "num_attention_heads": ("encoder_attention_heads", "num_attention_heads"),
    },
)
QWEN2_5 = replace(WHISPER, parts=(_whisper_stem, norm, _qwen2_5_output)).with_defaults(output_dim=3584)
QWEN3 = replace(QWEN2_5, parts=(_qwen3_ends, norm), layer=Layer()).with_defaults(downsample_hidden_size=480)


def _glm_layer(sizes: Sizes) -> Weights:
    own = sizes.own.overlaid({"head_dim": sizes.own.count("head_dim") or sizes.head_dim})
    layer = Layer(key_bias=False, grouped=own.states("num_key_value_heads"), free_head_dim=True)
    return layer(replace(sizes, own=own))


GLM = Encoder(WHISPER.defaults, (_whisper_stem, norm), _glm_layer)

BACKBONES = dict.fromkeys(("audioflamingo3_encoder", "qwen2_audio_encoder", "voxtral_encoder"), WHISPER)


def _gemma_stem(sizes: Sizes) -> Weights:
    first, second = sizes.sides("subsampling_conv_channels")
    return [
        *linear(Role.ENCODER, _KERNEL_2D, first, name="convolution 1"),
        *linear(Role.ENCODER, _KERNEL_2D * first, second, name="convolution 2"),
        *tensor("convolution norms", first + second),
        *linear(Role.ENCODER, first // 4 * second, sizes.width, name="input"),
    ]


def _gemma_output(sizes: Sizes) -> Weights:
    return linear(Role.ENCODER, sizes.width, sizes.own.size("output_proj_dims"), bias=True, name="output")


def _gemma_conformer(sizes: Sizes) -> Weights:
    width = sizes.width
    return [
        *stacked(2, chain("mlp", width, 4 * width, width)),
        *attention("attention", width, width, width),
        *linear(Role.ENCODER, width, width, name="relative keys"),
        *tensor("query scale", sizes.head_dim),
        *gated_mlp("convolution", width, width, width),
        *tensor("depthwise", sizes.own.size("conv_kernel_size"), width),
        *stacked(9, rms_norm(width)),
    ]


GEMMA4 = Encoder(
    vit_sizes(1024, 4096, 12, 8, subsampling_conv_channels=[128, 32], conv_kernel_size=5, output_proj_dims=1536),
    (_gemma_stem, _gemma_output),
    _gemma_conformer,
)
GEMMA3N = Encoder(
    {**GEMMA4.defaults, "hidden_size": 1536},
    (_gemma_stem,),
    _gemma_conformer,
    spellings={key: (f"conf_{key}", key) for key in ("num_hidden_layers", "num_attention_heads", "conv_kernel_size")}
    | {"subsampling_conv_channels": ("sscp_conv_channel_size", "subsampling_conv_channels")},
)
# The decoder reads raw samples, so there is only a projector. Three keys name the one size.
GEMMA4_UNIFIED = Encoder(
    {"audio_embed_dim": 640},
    (),
    layer=None,
    spellings={"output_proj_dims": ("audio_embed_dim", "audio_samples_per_token", "output_proj_dims", "hidden_size")},
)


def _granite_ends(sizes: Sizes) -> Weights:
    width = sizes.width
    characters = chain("characters", width, sizes.own.size("output_dim"), width, bias=True)
    return linear(Role.ENCODER, sizes.own.size("input_dim"), width, bias=True, name="input") + characters


def _granite_conformer(sizes: Sizes) -> Weights:
    own, width = sizes.own, sizes.width
    head_dim = own.size("dim_head", width // sizes.heads)
    inner, channels = sizes.heads * head_dim, width * own.size("conv_expansion_factor")
    return [
        *stacked(2, chain("mlp", width, width * own.size("feedforward_mult"), width, bias=True)),
        *attention("attention", width, inner, inner),
        *tensor("attention output bias", width),
        *tensor("relative positions", 2 * own.size("max_pos_emb") + 1, head_dim),
        *gated_mlp("convolution", width, channels, width, bias=True),
        *tensor("depthwise", own.size("conv_kernel_size"), channels),
        *layer_norm(channels),
        *stacked(5, layer_norm(width)),
    ]


GRANITE = Encoder(
    vit_sizes(1024, 4096, 10, 8, input_dim=160, output_dim=42, max_pos_emb=512)
    | {"feedforward_mult": 4, "conv_expansion_factor": 2, "conv_kernel_size": 15},
    (_granite_ends,),
    _granite_conformer,
    spellings={
        "hidden_size": ("hidden_dim", "hidden_size"),
        "num_hidden_layers": ("num_layers", "num_hidden_layers"),
        "num_attention_heads": ("num_heads", "num_attention_heads"),
        "input_dim": ("input_dim", "num_mel_bins"),
    },
)


def _phi_stem(sizes: Sizes) -> Weights:
    own = sizes.own
    channels, halvings = own.size("nemo_conv_channels"), own.size("time_reduction").bit_length() - 1
    separable = [
        *linear(Role.ENCODER, _KERNEL_2D, channels, bias=True, name="depthwise"),
        *linear(Role.ENCODER, channels, channels, bias=True, name="pointwise"),
    ]
    distances = own.size("bias_max_distance") * (1 if own.flag("bias_symmetric") else 2)
    return [
        *linear(Role.ENCODER, _KERNEL_2D, channels, bias=True, name="convolution"),
        *stacked(max(halvings - 1, 0), separable),
        *linear(
            Role.ENCODER, channels * _halved(own.size("input_size"), halvings), sizes.width, bias=True, name="input"
        ),
        *tensor("relative bias", distances, sizes.heads),
    ]


def _phi_conformer(sizes: Sizes) -> Weights:
    own, width = sizes.own, sizes.width
    inner = sizes.heads * own.size("head_dim", sizes.head_dim)
    pointwise, channels = own.size("ext_pw_out_channel"), width * own.size("depthwise_multiplier")
    return [
        *stacked(2, gated_mlp("mlp", width, own.size("intermediate_size"), width, bias=True)),
        *attention("attention", width, inner, inner, bias=True),
        *stacked(3, linear(Role.ENCODER, width, pointwise, bias=True, name="pointwise")),
        *tensor("gate biases", 2, pointwise),
        *linear(Role.ENCODER, own.size("kernel_size"), channels, bias=True, name="depthwise"),
        *linear(Role.ENCODER, channels, own.size("depthwise_separable_out_channel"), bias=True, name="separable"),
        *stacked(5, layer_norm(width)),
    ]


PHI4 = Encoder(
    {"hidden_size": 1024, "intermediate_size": 1536, "num_blocks": 24, "num_attention_heads": 16}
    | {"input_size": 80, "time_reduction": 8, "nemo_conv_channels": 1024, "bias_max_distance": 1000}
    | {"ext_pw_out_channel": 1024, "depthwise_separable_out_channel": 1024, "depthwise_multiplier": 1}
    | {"kernel_size": 3, "downsample_rate": 1},
    (_phi_stem,),
    _phi_conformer,
    spellings={"num_hidden_layers": ("num_blocks",)},
)
