"""The sentences of sentences.toml."""

import tomllib
from importlib.resources import files

SENTENCES: dict[str, str] = tomllib.loads(files(__package__).joinpath("sentences.toml").read_text(encoding="utf-8"))


def sentence(name: str, **values: object) -> str:
    return SENTENCES[name].format(**values)
