"""The scorer with which a reader checks our figures."""

import json
import re

import httpx
import pytest

from scripts.accuracy import corpus
from scripts.accuracy.__main__ import main
from scripts.accuracy.checks import PARTS
from tests.samples import SEVEN_B, llama

RAW = "https://raw.githubusercontent.com/some/copies/abc"


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    def write(**parts):
        for name, rows in parts.items():
            (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    monkeypatch.setattr(corpus, "MANIFEST", tmp_path)
    return write


def file(path, name, **more):
    return {"path": path, "source": f"https://github.com/some/copies/blob/abc/{name}"} | more


def test_it_downloads_each_kind_of_source_once_and_counts_what_it_could_not_get(manifest, respx_mock, capsys):
    manifest(
        files=[
            file("configs/a/plain/config.json", "plain.json"),
            file("configs/a/wrapped/config.json", "wrapped.json", inside="snapshot"),
            file("configs/a/gone/config.json", "gone.json"),
            file("cards/a/Seven/README.md", "all.yaml", inside="catalogue"),
        ],
        configs=[{"folder": f"configs/a/{name}", "total": SEVEN_B} for name in ("plain", "wrapped", "gone")],
        cards=[{"folder": "cards/a/Seven", "total": [7 * 10**9], "active": [None]}],
    )
    plain = respx_mock.get(f"{RAW}/plain.json").respond(json=llama())
    respx_mock.get(f"{RAW}/wrapped.json").respond(json={"api": {}, "config": llama()})
    respx_mock.get(f"{RAW}/gone.json").respond(404)
    respx_mock.get(f"{RAW}/all.yaml").respond(text="models:\n- name: a/Seven\n  readme: 'Total parameters: 7B'\n")
    for _ in range(2):
        assert main(["configs", "cards"]) == 0
        table = capsys.readouterr().out
        assert "| configs | Total exact | 2 of 2 |" in table
        assert "| configs | Not scored, for want of their files | 1 of 3 |" in table
        assert "| cards | Stated total found | 1 of 1 |" in table
    assert plain.call_count == 1


def test_a_wrong_count_or_nothing_to_score_fails(manifest, tmp_path, capsys):
    manifest(files=[], configs=[{"folder": "configs/a/b", "total": SEVEN_B + 1}])
    assert main(["--folder", str(tmp_path), "configs"]) == 1
    (tmp_path / "configs/a/b").mkdir(parents=True)
    (tmp_path / "configs/a/b/config.json").write_text(json.dumps(llama()))
    assert main(["--folder", str(tmp_path), "configs"]) == 1
    assert "| Promises of `exact` kept | 0 of 1 | 100%, not met |" in capsys.readouterr().out


def test_no_network_is_one_clear_error(respx_mock, capsys):
    route = respx_mock.get(host="raw.githubusercontent.com").mock(side_effect=httpx.ConnectError)
    assert (main([]), route.call_count) == (1, 1)
    assert "give --folder" in capsys.readouterr().err


def test_every_case_that_is_a_public_file_has_its_source_at_a_commit():
    files = corpus.read_manifest("files")
    sourced = {
        row["path"].rpartition("/")[0] for row in files if re.search(r"/blob/[0-9a-f]{40}/", row["source"] or "")
    }
    cases = {row["folder"] for part in PARTS.keys() - {"weights", "gguf"} for row in corpus.read_manifest(part)}
    assert cases - sourced == {
        "cards/Qwen/Qwen3-30B-A3B",
        "more/Qwen/Qwen3.5-9B",
        "hub/files/Qwen/Qwen3-VL-8B-Instruct",
    }
