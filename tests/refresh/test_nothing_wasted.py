import shutil
import subprocess
import sys
from pathlib import Path

import scraper
from scraper.lookup.fingerprint import DERIVING_PARTS, logic_fingerprint
from tests.samples import TINY, commit, llama, model, safetensors, summary, tiny_llama


def test_a_second_run_is_the_listing_alone_and_changes_no_byte(project, hub):
    hub.add(model("acme/seven"))
    hub.add(model("acme/pinned", tiny_llama()))
    hub.add(model("acme/small", tiny_llama()))
    hub.add(model("acme/broken", files={"config.json": b"{"}))
    hub.add(model("acme/encoder", {"model_type": "bert"}, pipeline_tag=None))
    hub.add(model("acme/gated", gated="manual", safetensors=summary(8_000_000_000)))
    hub.add(model("acme/gated-mystery", gated="manual"))
    project.configure(pinned=["acme/pinned"])
    project.run()
    files = project.files
    assert {name: (skip["code"], skip["revision"]) for name, skip in project.skips.items()} == {
        "acme/small": ("size", "a" * 40),
        "acme/broken": ("bad_input", "a" * 40),
        "acme/encoder": ("not_a_language_model", "a" * 40),
        "acme/gated-mystery": ("no_size", "a" * 40),
    }
    hub.requests.clear()
    project.run()
    assert [request.path for request in hub.requests] == ["/api/models"]
    assert project.files == files


def test_the_time_moves_only_with_the_content(project, hub):
    seven = hub.add(model("acme/seven"))
    project.run()
    project.output.write_text(
        project.output.read_text().replace(project.metadata["updated_at"], "2020-01-01T00:00:00Z")
    )
    project.run("--full")
    assert project.metadata["updated_at"] == "2020-01-01T00:00:00Z"
    seven.fields |= {"downloads": 555, "likes": 0}
    hub.requests.clear()
    assert "0 changed" in project.run().out
    assert (project.records["acme/seven"]["downloads"], project.records["acme/seven"]["likes"]) == (555, 0)
    assert project.metadata["updated_at"] > "2020-01-01T00:00:00Z"
    assert hub.files_asked_for() == []


def test_a_new_model_costs_two_files_and_absent_files_cost_nothing(project, hub):
    hub.add(model("acme/a", files={"params.json": b"{}", "model.safetensors": b""}))
    hub.add(model("acme/b", llama(num_hidden_layers=33), files={"README.md": None}))
    project.run()
    assert sorted(hub.files_asked_for()) == ["acme/a/README.md", "acme/a/config.json", "acme/b/config.json"]


def test_the_listing_rules_out_a_small_model_but_a_packed_count_does_not(project, hub):
    hub.add(model("acme/small", safetensors=summary(500_000_000)))
    hub.add(model("acme/packed", safetensors=summary(900_000_000, "I32")))
    hub.add(model("acme/bad-total", safetensors={"parameters": {"BF16": 7_615_616_512}, "total": 333_312}))
    project.run()
    assert set(project.records) == {"acme/packed", "acme/bad-total"}
    assert project.records["acme/bad-total"]["counts"]["safetensors"]["total"] == 7_615_616_512
    assert not any(name.startswith("acme/small") for name in hub.files_asked_for())


def test_a_new_commit_or_a_changed_setting_brings_back_a_skipped_model(project, hub):
    fixed = hub.add(model("acme/fixed", files={"config.json": b"{"}))
    hub.add(model("acme/small", llama(num_hidden_layers=8)))
    project.run()
    commit(fixed, llama())
    project.configure(min_params="1B")
    project.run()
    assert (list(project.records), project.skips) == (["acme/fixed", "acme/small"], {})


def test_a_deleted_repository_leaves_the_skip_list(project, hub):
    hub.add(model("acme/seven"))
    hub.add(model("acme/small", tiny_llama()))
    project.run()
    del hub.models["acme/small"]
    project.run()
    assert project.skips == {}


def test_new_logic_reaches_old_records_and_skips_with_the_listing_alone(project, hub, monkeypatch):
    hub.add(model("acme/seven"))
    hub.add(model("acme/small", tiny_llama()))
    hub.add(model("acme/gated", gated="manual", safetensors=summary(8_000_000_000)))
    hub.add(model("acme/sharded", llama(model_type="novel"), files={"model.safetensors": safetensors(TINY)}))
    project.run()
    project.change_the_code(monkeypatch)
    hub.requests.clear()
    assert "To be read: 4." in project.run().err
    assert [request.path for request in hub.requests] == ["/api/models"]
    made = [*(record["provenance"] for record in project.records.values()), *project.skips.values()]
    assert [entry["logic"] for entry in made] == ["a later one"] * 4


def test_the_fingerprint_covers_all_that_deriving_imports():
    program = "import sys, scraper.records.derive; print(*(m for m in sys.modules if m.startswith('scraper.')))"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=Path(scraper.__file__).parents[1])
    assert {name.split(".")[1] for name in modules.split()} == set(DERIVING_PARTS)


def test_the_fingerprint_follows_the_counting_code_alone(tmp_path):
    def after_editing(name):
        copy = shutil.copytree(
            Path(scraper.__file__).parent, tmp_path / name.replace("/", "-"), ignore=shutil.ignore_patterns("*.pyc")
        )
        (copy / name).write_text((copy / name).read_text("utf-8") + "\nFIXED = True\n", "utf-8")
        return logic_fingerprint(copy)

    assert after_editing("cli/output.py") == after_editing("fetch/hub.py") == after_editing("plan/__init__.py")
    edited = ("cli/summary.py", "resolve/families/defaults.json", "records/headline.py")
    assert len({after_editing(name) for name in edited}) == 3


def test_weights_are_verified_once_per_commit(project, hub):
    hub.add(model("acme/tiny", tiny_llama(), files={"model.safetensors": safetensors(TINY)}))
    project.run("--model", "acme/tiny")
    assert project.records["acme/tiny"]["counts"]["safetensors"] is None
    project.run("--model", "acme/tiny", "--verify-weights")
    assert project.records["acme/tiny"]["counts"]["safetensors"]["total"] == TINY
    hub.requests.clear()
    project.run("--model", "acme/tiny", "--verify-weights")
    assert hub.files_asked_for() == []
    project.run("--model", "acme/tiny", "--full")
    assert project.records["acme/tiny"]["counts"]["safetensors"]["via"] == "headers"


def test_pacing_keeps_a_run_inside_the_quota_and_says_so(project, hub):
    hub.quota, hub.latency = (7, 2), 0.005
    for number in range(9):
        hub.add(model(f"acme/m{number}"))
    assert "pausing" in project.run().err
    assert (len(project.records), hub.statuses.count(429)) == (9, 0)
