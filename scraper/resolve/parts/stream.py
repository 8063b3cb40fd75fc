"""What feeds, normalises and reads the residual stream."""

from dataclasses import dataclass

from scraper.resolve.config import Config
from scraper.resolve.parts.base import Size, Switch, block, is_on, linear, norm, size_of, tensor
from scraper.schema.architecture import Block, Kind, Weight
from scraper.schema.roles import Role


@dataclass(frozen=True, slots=True)
class Embedding:
    extra_rows: Size = 0  # tokens that the head can't produce
    positions: int | None = None  # learned positions, with this many rows to spare
    width: Size = "hidden_size"

    def __call__(self, config: Config) -> list[Block]:
        hidden, width = config.size("hidden_size"), size_of(self.width, config)
        weights = tensor(
            "tokens", config.size("vocab_size") + size_of(self.extra_rows, config), width, role=Role.EMBEDDING
        )
        if self.positions is not None:
            weights += tensor("positions", config.size("num_positions") + self.positions, hidden, role=Role.POSITIONS)
        if width != hidden:
            weights += linear(Role.PROJECTION, width, hidden)
        return block(Kind.EMBEDDING, "embedding", weights)


@dataclass(frozen=True, slots=True)
class Head:
    bias: Switch = False
    width: Size = "hidden_size"
    outputs: Size = "vocab_size"
    tied: Switch = "tie_word_embeddings"

    def __call__(self, config: Config) -> list[Block]:
        hidden, width, outputs = config.size("hidden_size"), size_of(self.width, config), size_of(self.outputs, config)
        tied = is_on(self.tied, config)
        if tied and not config.states("tie_word_embeddings"):
            config.assume("tie_word_embeddings is not stated; the head is taken to share the embedding.")
        elif self.tied is False and config.flag("tie_word_embeddings"):
            config.doubt("tie_word_embeddings is set, but transformers never ties this family's head; nor do we.")
        weights = linear(Role.PROJECTION, hidden, width) if width != hidden else []
        weights.append(Weight("logits", (width, outputs), Role.HEAD, tied))
        if is_on(self.bias, config):
            weights += tensor("logits bias", outputs, role=Role.BIAS)
        return block(Kind.HEAD, "head", weights)


@dataclass(frozen=True, slots=True)
class Norms:
    """Norms as wide as the stream: some in each layer, and some before the first or after the last."""

    per_layer: Size = 2
    outer: Size = 1
    bias: Switch = False  # LayerNorm has one, RMSNorm doesn't

    def in_layer(self, config: Config) -> list[Block]:
        return self._blocks(config, size_of(self.per_layer, config))

    def outside_layers(self, config: Config) -> list[Block]:
        return self._blocks(config, size_of(self.outer, config))

    def _blocks(self, config: Config, count: int) -> list[Block]:
        weights = norm("scale", config.size("hidden_size"), bias=is_on(self.bias, config))
        return block(Kind.NORM, "norms", weights, count)


@dataclass(frozen=True, slots=True)
class Scales:
    """Learned vectors as wide as the stream that are not norms."""

    name: str
    count: int

    def __call__(self, config: Config) -> list[Block]:
        return block(Kind.NORM, self.name, tensor("scale", config.size("hidden_size")), self.count)


@dataclass(frozen=True, slots=True)
class HyperConnection:
    """Mixes `hc_mult` parallel residual streams."""

    vectors: int  # sets of weights with one value a stream: for reading them, and for writing them
    matrix: bool = False  # whether the streams also mix with one another

    def __call__(self, config: Config) -> list[Block]:
        streams = config.size("hc_mult")
        matrices = 1 if self.matrix else 0
        outputs = self.vectors * streams + matrices * streams**2
        weights = linear(Role.PROJECTION, streams * config.size("hidden_size"), outputs, bias=True, name="mix")
        return block(Kind.MLP, "stream mixing", weights + tensor("scales", self.vectors + matrices))
