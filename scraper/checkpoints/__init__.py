"""Parameter counts from safetensors and GGUF headers. Nothing here reads a file or makes a request."""

from scraper.checkpoints.count import count_weights
from scraper.checkpoints.files import INDEX_FILE, choose_files
from scraper.checkpoints.header import LENGTH_BYTES, header_end
from scraper.checkpoints.prefix import find_header
from scraper.checkpoints.quantization import describe_quantization
from scraper.checkpoints.summary import trusted_summary

__all__ = [
    "INDEX_FILE",
    "LENGTH_BYTES",
    "choose_files",
    "count_weights",
    "describe_quantization",
    "find_header",
    "header_end",
    "trusted_summary",
]
