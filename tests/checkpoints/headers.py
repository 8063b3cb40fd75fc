"""Small safetensors headers, written as `{name: "DTYPE 2x3"}`."""

import json
import re
from math import prod

from scraper.checkpoints import count_weights


def header(tensors):
    entries, offset = {"__metadata__": {"format": "pt"}}, 0
    for name, description in tensors.items():
        dtype, _, sizes = description.partition(" ")
        shape = [int(size) for size in sizes.split("x") if size]
        bits = 8 if dtype == "BOOL" else int(re.search(r"\d+", dtype)[0])
        end = offset + prod(shape) * bits // 8
        entries[name] = {"dtype": dtype, "shape": shape, "data_offsets": [offset, end]}
        offset = end
    return json.dumps(entries).encode()


def count(tensors, config=None, quant_config=None):
    return count_weights({"model.safetensors": header(tensors)}, config or {}, quant_config)
