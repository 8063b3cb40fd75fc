"""Overrides that exclude models, one by one or by a pattern."""

import json

import pytest

from tests.samples import model


@pytest.fixture(autouse=True)
def three_models(project, hub):
    for name in ("acme/One-FP8", "acme/Two-FP8", "acme/Two"):
        hub.add(model(name))
    project.run()


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("ACME/t*", ["acme/One-FP8"]),
        ("*-fp8", ["acme/Two"]),
        ("acme/???-FP8", ["acme/Two"]),
        ("https://huggingface.co/acme/two*", ["acme/One-FP8"]),
    ],
)
def test_a_pattern_excludes_old_and_new_models_in_any_case(project, hub, pattern, left):
    project.override({"id": pattern, "exclude": True, "notes": "Not for us."})
    hub.add(model("acme/Ten-FP8" if "two" not in pattern else "acme/Twofold"))
    hub.requests.clear()
    project.run("--strict")
    assert (list(project.records), len(hub.requests)) == (left, 1)
    assert {skip["reason"] for skip in project.skips.values()} == {"Not for us."}


def test_only_a_models_own_exclude_comes_before_a_pattern(project):
    project.override(
        {"id": "acme/*", "exclude": True},
        {"id": "acme/Two", "exclude": False},
        {"id": "acme/One-FP8", "parameters_billion": 7},
    )
    project.run("--strict")
    assert list(project.records) == ["acme/Two"]


def test_a_pattern_that_matches_nothing_is_reported(project):
    project.override({"id": "acne/*", "exclude": True}, {"id": "acme/One*", "exclude": True})
    for _ in range(2):
        outcome = project.run()
        assert ("acne/*" in outcome.out + outcome.err, "acme/One*" in outcome.out + outcome.err) == (True, False)


@pytest.mark.parametrize("keys", [{"license": "mit"}, {"exclude": False}, {"exclude": True, "parameters_billion": 7}])
def test_any_other_entry_with_a_pattern_is_an_error(project, keys):
    before = project.records
    project.override({"id": "acme/*"} | keys)
    assert "a pattern can only exclude" in project.run(expect=2).err
    assert project.records == before


@pytest.mark.parametrize("excluded", ["acme/Two", "acme/T*"])
def test_a_records_own_keys_outlast_its_exclusion(project, excluded):
    document = json.loads(project.output.read_bytes())
    next(record for record in document["models"] if record["id"] == "acme/Two")["rating"] = 5
    project.output.write_text(json.dumps(document))
    project.override({"id": excluded, "exclude": True})
    project.run("--strict")
    before = project.files
    project.run("--strict")
    assert ("acme/Two" in project.records, project.files) == (False, before)
    project.override()
    project.run("--strict")
    assert project.records["acme/Two"]["rating"] == 5
