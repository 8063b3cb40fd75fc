"""What each source makes of the evidence, before any of them is believed."""

from functools import cached_property

from scraper.cards import read_front_matter
from scraper.checkpoints import LENGTH_BYTES, count_weights, describe_quantization, trusted_summary
from scraper.checkpoints.variants import GgufFiles, sort_gguf_files
from scraper.common import limits
from scraper.common.errors import BadInputError, EncoderDecoderError, NotALanguageModelError
from scraper.common.jsonio import Json, parse_object
from scraper.records.checkpoint import find_quantization, side_config
from scraper.records.lineage import find_base_model
from scraper.records.reading import file_in, headers_in, safetensors_files, tree_in
from scraper.resolve import resolve
from scraper.schema.architecture import Architecture, Kind
from scraper.schema.counts import Safetensors
from scraper.schema.evidence import CARD_FILE, CONFIG_FILES, Evidence, Repository, Unread
from scraper.schema.quantization import Quantization

_QUANTIZING_TAGS = ("bitsandbytes", "gptq", "awq", "compressed-tensors", "auto-round", "4-bit", "8-bit")


class Sources:
    """The config, the card and the weight files. Each is read only when its figure is asked for."""

    def __init__(self, evidence: Evidence) -> None:
        """Raises `BadInputError` or `NotALanguageModelError` for a config that rules the model out."""
        self.evidence = evidence
        self.repository = evidence.repository
        if self._is_sure_to_need_tree:
            tree_in(evidence)  # first, since it says which files there are, and whether the cache has them
        self.config_file: str | None = None
        self.config: Json = {}
        self.architecture: Architecture | None = None
        self.uncounted: str | None = None  # why a sound config gives no architecture
        self.refusal: NotALanguageModelError | None = None  # by a config that a GGUF header may overrule
        try:
            self.config_file, self.config = _find_config(evidence)
            if self.config_file and self.repository.pipeline_tag:
                self._read_card()  # it will be needed, and a stop for it after resolving would do that twice
            # GGUF files often come with a stub that names only the family, whose default sizes are another model's.
            is_stub = self.repository.is_gguf_only and not any(type(v) in (int, dict) for v in self.config.values())
            self.architecture = resolve(self.config) if self.config_file and not is_stub else None
        except EncoderDecoderError as error:
            self.uncounted = str(error)
        except (BadInputError, NotALanguageModelError) as error:
            if not self.repository.is_gguf_only:
                raise
            self.refusal = error if isinstance(error, NotALanguageModelError) else None

    @property
    def _is_sure_to_need_tree(self) -> bool:
        repository = self.repository
        is_summed_up = repository.parameters_by_dtype or repository.summary_bytes or self.evidence.depth == "shapes"
        is_plain_row = repository.origin == "hub" and repository.files is not None and not repository.has_gguf
        return self.evidence.depth == "weights" or not (is_plain_row and is_summed_up)

    @property
    def is_exact(self) -> bool:
        return self.architecture is not None and self.architecture.exact

    @cached_property
    def card(self) -> bytes | None:
        return self._read_card()

    def _read_card(self) -> bytes | None:
        return None if self.evidence.depth == "shapes" else file_in(self.evidence, CARD_FILE, limits.CARD_BYTES)

    @cached_property
    def card_data(self) -> Json:
        return self.repository.card_data or (read_front_matter(self.card) if self.card else {})

    @cached_property
    def summary(self) -> Safetensors | None:
        total = summary_total(self.repository, self.config)
        return Safetensors(total=total, via="hub") if total else None

    @cached_property
    def gguf_files(self) -> GgufFiles:
        tree = self.evidence.known_tree or {}
        return sort_gguf_files({path: entry.size for path, entry in tree.items()}, self.repository.id)

    @cached_property
    def quantization(self) -> Quantization | None:
        return find_quantization(self.evidence, self.config)

    @property
    def base_model(self) -> tuple[str | None, str | None]:
        return find_base_model(self.repository, self.card_data, quantized=self.quantization is not None)

    @property
    def wants_headers(self) -> bool:
        """Headers cost a request for each shard, so they are read only on demand or for want of a better count."""
        depth = self.evidence.depth
        if depth == "shapes" or self.repository.is_gguf_only or self.evidence.is_locked:
            return False
        return depth == "weights" or self.repository.origin == "folder" or not (self.is_exact or self.summary)

    def count_headers(self) -> Safetensors | None:
        """Raises `BadInputError` where the weights were to be counted and can't be."""
        headers = headers_in(self.evidence, safetensors_files(self.evidence)) if self.wants_headers else {}
        if not headers:
            return None
        described = {path: header[LENGTH_BYTES:] for path, header in headers.items()}
        return count_weights(described, self._tying | self.config, side_config(self.evidence))

    @property
    def _tying(self) -> Json:
        """A config may leave tying to its family's default, which only the architecture knows."""
        architecture = self.architecture
        is_tied = (
            architecture
            and architecture.exact
            and any(weight.tied for block in architecture.blocks if block.kind is Kind.HEAD for weight in block.weights)
        )
        return {"tie_word_embeddings": True} if is_tied else {}


def _find_config(evidence: Evidence) -> tuple[str | None, Json]:
    for name in CONFIG_FILES:
        if (content := file_in(evidence, name, limits.CONFIG_BYTES)) is not None:
            return name, parse_object(content, name)
        if isinstance(gap := evidence.files.get(name), Unread) and gap.cause != "absent":
            break
    return None, {}


def summary_total(repository: Repository, config: Json | None = None) -> int | None:
    """The count in the Hub's safetensors summary, if it can be trusted."""
    if not repository.parameters_by_dtype:
        return None
    quantized = describe_quantization(config or repository.config_digest) is not None or (
        not config and any(tag in _QUANTIZING_TAGS for tag in repository.tags)
    )
    return trusted_summary(repository.parameters_by_dtype, repository.summary_total, quantized)
