"""devices.toml and prices.toml, read into one row for each device."""

import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from statistics import median
from typing import Any

Row = dict[str, Any]


@cache
def device_table() -> dict[str, Any]:
    return _read("devices.toml")


def device_rows() -> Iterator[Row]:
    """Each device's keys: those of its generation, then its form's, its own and its memory size's."""
    table = device_table()
    for entry in table["gpu"]:
        layers = [table["generations"][entry["generation"]], table["forms"].get(entry.get("form"), {}), entry]
        row = {key: value for layer in layers for key, value in layer.items()}
        link = table["links"][row.pop("link", "none")]
        sources = [key for layer in reversed(layers) for key in layer.get("sources", [])] + (["links"] if link else [])
        row["sources"] = [table["sources"][key] for key in sources]
        row["note"] = " ".join(layer["note"] for layer in layers if "note" in layer) or None
        yield from _each_size(row | link)


def typical_prices() -> dict[str, Row]:
    """The two price keys of a `Gpu`, by its name."""
    return {
        name: {
            "dollars_per_hour": round(median(quotes.values()), 2),
            "price_source": f"Median of {len(quotes)} providers on {survey['date']}, from {survey['source']}",
        }
        for survey in _read("prices.toml")["survey"]
        for name, quotes in survey["prices"].items()
    }


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _each_size(row: Row) -> Iterator[Row]:
    if "sizes" not in row:
        yield row
        return
    sizes = [size if isinstance(size, dict) else {"memory_gb": size} for size in row["sizes"]]
    first, *others = (size["memory_gb"] for size in sizes)
    meaning = f"'{row['name']}' alone means {first} GB; it also comes with {' or '.join(map(str, others))} GB."
    for size in sizes:
        notes = [meaning if size is sizes[0] else None, row["note"]]
        names = [f"{name} {size['memory_gb']}GB" for name in (row["name"], *row.get("also", ()))]
        yield row | size | {"name": names[0], "also": names[1:], "note": " ".join(filter(None, notes)) or None}
