"""A partial copy of the real Hub, as the repositories of a loopback one. They hold nothing that the copy lacks."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scraper.schema.evidence import TEMPLATE_FILE
from scripts.loopback_hub import Model

_FURTHER_CONFIGS = ("configs", "tail", "more", "unscored")


class CopiedModel(Model):
    def field(self, name: str) -> Any:
        return self.fields.get(name)

    def is_behind_gate(self, name: str) -> bool:
        """What exists but was not copied is refused as if by a gate, so that a refresh looks for a relative."""
        return not self.files.get(name)

    def row(self) -> dict[str, Any]:
        """Only a GGUF repository's list of files is whole."""
        return self.fields | ({"siblings": [{"rfilename": name} for name in self.files]} if _is_gguf(self.id) else {})


def read_copied_models(corpus: Path) -> Iterator[CopiedModel]:
    gguf_files, cards, catalogue = (
        json.loads((corpus / name).read_bytes())
        for name in ("hub/gguf-files.json", "cards.truth.json", "catalogue.json")
    )
    for row in map(json.loads, (corpus / "hub/rows.jsonl").read_bytes().splitlines()):
        model_id = row["id"]
        sizes = gguf_files.get(model_id, {}) if _is_gguf(model_id) else {}
        files = dict.fromkeys(sizes, b"")
        if not _is_gguf(model_id):
            row.pop("gguf", None)  # with none of its files listed, it would pass for a GGUF repository
            # A vendor's README covers a whole family, and is not what the Hub shows for this model.
            has_card = cards.get(model_id, {}).get("kind") == "hub-card"
            files["config.json"] = b""
            for folder in (*_FURTHER_CONFIGS, "hub/files", *(["cards"] if has_card else [])):
                files |= _read_files(corpus / folder / model_id)
        if TEMPLATE_FILE in files and not files["config.json"]:
            # A refresh that is refused the config asks for no more files, but the Hub repeats a template in the row.
            row["config"] = row.get("config", {}) | {"chat_template_jinja": files[TEMPLATE_FILE].decode()}
        if files:
            yield CopiedModel(model_id, files, fields=_with_gaps_filled(row, catalogue.get(model_id, {})), sizes=sizes)


def _is_gguf(model_id: str) -> bool:
    return "gguf" in model_id.lower()


def _read_files(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _with_gaps_filled(row: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    """The catalogue is another copy of the same row, in which a licence's own name stands for `other`."""
    card = row.get("cardData") or {}
    if entry.get("license") and "license:other" in row.get("tags", []):
        card = {"license": "other", "license_name": entry["license"]} | card
    known = {"createdAt": entry.get("created"), "downloads": entry.get("downloads")}
    return {key: value for key, value in known.items() if value} | row | ({"cardData": card} if card else {})
