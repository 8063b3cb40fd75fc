"""The header at the start of a weight file of either format."""

from scraper.checkpoints.gguf_scan import condense_header
from scraper.checkpoints.header import header_end
from scraper.checkpoints.variants import is_gguf


def find_header(prefix: bytes, path: str) -> bytes | int:
    """What to keep of the header, or how long a prefix to try next. That may be longer than the file."""
    if is_gguf(path):
        return condense_header(prefix, path)
    end = header_end(prefix, path)
    return prefix[:end] if end <= len(prefix) else end
