"""The names in a repository's files by which engines find the code for it."""

from contextlib import suppress

from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json, parse_object
from scraper.common.text import printable
from scraper.records.gguf import GgufFindings
from scraper.records.reading import file_in
from scraper.records.sources import Sources
from scraper.schema.evidence import TOKENIZER_CONFIG_FILE, Evidence
from scraper.schema.loading import Loading

_MAX_NAMES = 16


def describe_loading(sources: Sources, found: GgufFindings) -> Loading:
    repository = sources.repository
    config = sources.config or repository.config_digest
    gguf_architecture = found.stated_architecture or repository.gguf_architecture
    return Loading(
        architectures=_names(config.get("architectures")),
        config_type=next(iter(_names(config.get("model_type"))), None),
        remote_code=_remote_code(sources),
        remote_tokenizer=None if repository.is_gguf_only else _remote_tokenizer(sources.evidence, config),
        gguf_architecture=next(iter(_names(gguf_architecture)), None),
        gguf_unknown_types=found.unknown_types,
    )


def _names(value: object) -> list[str]:
    values = value if isinstance(value, list | dict) else [value]
    return [printable(name, 100) for name in values if isinstance(name, str) and name][:_MAX_NAMES]


def _remote_code(sources: Sources) -> list[str] | None:
    return sorted(_names(sources.config.get("auto_map"))) if sources.config_file else None


def _remote_tokenizer(evidence: Evidence, config: Json) -> str | None:
    """The file costs a request, so it is read only where the file names suggest a tokenizer with its own code."""
    paths = evidence.known_tree or evidence.repository.files or frozenset()
    has_code = any("tokeniz" in path and path.endswith(".py") for path in paths)
    may_borrow_code = "auto_map" in config and "tokenizer.json" not in paths
    if evidence.depth == "shapes" or evidence.is_locked or TOKENIZER_CONFIG_FILE not in paths:
        return None
    with suppress(BadInputError):
        if (has_code or may_borrow_code) and (content := file_in(evidence, TOKENIZER_CONFIG_FILE, limits.CONFIG_BYTES)):
            code = parse_object(content, TOKENIZER_CONFIG_FILE).get("auto_map")
            references = _names(code.get("AutoTokenizer") if isinstance(code, dict) else code)
            return references[-1].rpartition(".")[2] if references else None
    return None
