"""What each weight does, and how tensor parallelism divides it among GPUs."""

from enum import StrEnum


class Split(StrEnum):
    """How tensor parallelism divides a weight."""

    OUTPUTS = "outputs"
    INPUTS = "inputs"
    KV_HEADS = "kv_heads"  # by outputs, down to one key-value head on a GPU; further GPUs hold copies
    ROWS = "rows"  # the first axis of a tensor that is no matmul: a table's tokens, a convolution's channels
    COPIED = "copied"


class Role(StrEnum):
    """What a weight does."""

    QUERY = "query"
    KEY = "key"
    VALUE = "value"
    OUTPUT = "output"
    ATTENTION_GATE = "attention_gate"
    QUERY_DOWN = "query_down"
    QUERY_UP = "query_up"
    LATENT_DOWN = "latent_down"  # to the one vector that all heads' keys and values come from
    LATENT_UP = "latent_up"
    OUTPUT_DOWN = "output_down"  # the first of two output projections, by groups of heads
    INDEXER = "indexer"
    GATE = "gate"
    UP = "up"
    DOWN = "down"
    ROUTER = "router"
    RECURRENT_IN = "recurrent_in"
    RECURRENT_SELECT = "recurrent_select"  # from a Mamba layer's channels to its step, B and C
    RECURRENT_OUT = "recurrent_out"
    PROJECTION = "projection"  # beside the main path: adapters, stream mixing, changes of width
    HEAD = "head"

    # A text token is multiplied by none of the rest.
    EMBEDDING = "embedding"
    LOOKUP = "lookup"  # further tables: n-gram and per-layer embeddings
    POSITIONS = "positions"
    CONVOLUTION = "convolution"
    DECAY = "decay"  # a Mamba layer's A, with a row for each channel
    CROSS_ATTENTION = "cross_attention"  # matrices that only an image or an encoder's output brings into use
    ENCODER = "tower"  # the linear layers of a vision or audio encoder
    NORM = "norm"
    BIAS = "bias"
    OTHER = "other"  # small things: scales, sinks, gates of one value a head

    @property
    def matmul(self) -> bool:
        """Whether a token is multiplied by it. The shape is then (inputs, outputs)."""
        return self in _MATMULS

    @property
    def tensor_split(self) -> Split:
        return _SPLITS[self]


# As in vLLM's model_executor: layers/linear.py, layers/vocab_parallel_embedding.py, layers/mamba/ and
# models/deepseek_v2.py. Vectors count as copied, although it divides those that run along a divided axis.
_MATMULS = {
    **dict.fromkeys((Role.QUERY, Role.QUERY_UP, Role.LATENT_UP, Role.ATTENTION_GATE, Role.OUTPUT_DOWN), Split.OUTPUTS),
    **dict.fromkeys((Role.GATE, Role.UP, Role.RECURRENT_IN, Role.HEAD), Split.OUTPUTS),
    **dict.fromkeys((Role.OUTPUT, Role.DOWN, Role.RECURRENT_SELECT, Role.RECURRENT_OUT), Split.INPUTS),
    **dict.fromkeys((Role.KEY, Role.VALUE), Split.KV_HEADS),
    **dict.fromkeys((Role.QUERY_DOWN, Role.LATENT_DOWN, Role.INDEXER, Role.ROUTER, Role.PROJECTION), Split.COPIED),
}
_SPLITS = {
    **_MATMULS,
    **dict.fromkeys((Role.EMBEDDING, Role.LOOKUP, Role.CONVOLUTION, Role.DECAY), Split.ROWS),
    **dict.fromkeys((Role.CROSS_ATTENTION, Role.ENCODER), Split.OUTPUTS),
    **dict.fromkeys((Role.POSITIONS, Role.NORM, Role.BIAS, Role.OTHER), Split.COPIED),
}
