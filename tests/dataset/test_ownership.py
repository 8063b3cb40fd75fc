"""A refresh replaces only the files that it wrote, or that are empty."""

import csv
import io
import json

import pytest

from tests.samples import model

SITE_ROWS = [{"id": "acme/seven", "name": "Seven", "tier": 2}]
FOREIGN = [
    ("models.json", json.dumps({"metadata": {"count": 1}, "models": SITE_ROWS})),
    ("models.json", json.dumps({"metadata": {"schema_version": 1}, "models": SITE_ROWS})),
    ("models.json", json.dumps([{"make": "Volvo", "model": "240"}])),
    ("models.json", '{"something": "else"}'),
    ("models.json", "[]"),
    ("models.json", f"// Kept by hand.\n{json.dumps(SITE_ROWS)}\n"),
    ("models.json", '{"id": "acme/six"}\n{"id": "acme/seven"}\n'),
    ("models.csv", "id,name\nacme/seven,Seven\n"),
    ("models.d.ts", "export interface Model { id: string }\n"),
    ("models.schema.json", '{"title": "Dataset", "type": "object"}'),
    ("models.slim.json", json.dumps({"metadata": {}, "models": SITE_ROWS})),
    ("skipped.json", '{"models": []}'),
    ("absent.json", '["Alice"]'),
    ("changes.jsonl", '{"at": "noon", "what": "a new logo"}\n'),
]


def put(project, name, text):
    project.output.parent.mkdir(exist_ok=True)
    project.output.with_name(name).write_text(text)


@pytest.fixture(autouse=True)
def seven(hub):
    hub.add(model("acme/seven"))


@pytest.mark.parametrize(("name", "text"), FOREIGN)
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_sites_own_file_stops_the_run_before_any_request_or_write(project, hub, name, text, flags):
    put(project, name, text)
    error = project.run(*flags, expect=2).err
    assert (f"data/{name}" in error, "--output" in error) == (True, True)
    assert (project.files, hub.requests, project.cache.exists()) == ({name: text.encode()}, [], False)


def test_the_message_names_every_file_and_a_command_that_works(project):
    for name, text in (FOREIGN[0], *FOREIGN[7:9]):
        put(project, name, text)
    before, error = project.files, project.run(expect=2).err
    assert all(name in error for name in before)
    assert "--flat data/models.json --output census/" in error
    project.run("--flat", "data/models.json", "--output", "census/")
    assert (project.records["acme/seven"]["tier"], project.files["models.csv"]) == (2, before["models.csv"])


def test_a_table_is_the_sites_once_it_has_added_a_column(project):
    project.run()
    header, row = project.files["models.csv"].decode().splitlines()
    put(project, "models.csv", f"{header},price\n{row},3\n")
    assert "models.csv" in project.run(expect=2).err


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: f"{row}\nmine/closed,Closed,400",
        lambda row: f"{row}\n,,6.74,total",
        lambda row: f"{row}\n{row}",
        lambda row: f"{row},3 dollars",
        lambda row: row.replace("6.74", "7", 1),
    ],
    ids=["a model", "a sum", "a second row", "a column with no heading", "a corrected size"],
)
def test_a_table_is_a_persons_once_they_have_added_to_it(project, edit):
    project.run()
    header, row = project.files["models.csv"].decode().splitlines()
    put(project, "models.csv", f"{header}\n{edit(row)}\n")
    before, error = project.files, project.run(expect=2).err
    assert ("data/models.csv" in error, "overrides" in error, project.files) == (True, True, before)


@pytest.mark.parametrize(("delimiter", "size"), [(",", "6.740"), (";", "6,74"), ("\t", "6.74")])
def test_a_table_that_a_spreadsheet_has_only_saved_stays_ours(project, delimiter, size):
    project.run()
    written, saved = project.files["models.csv"], io.StringIO()
    rows = [[size if cell == "6.74" else cell for cell in row] for row in csv.reader(written.decode().splitlines())]
    csv.writer(saved, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows([*rows, [""] * 40])
    project.output.with_name("models.csv").write_bytes(saved.getvalue().encode("utf-8-sig"))
    project.run()
    assert project.files["models.csv"] == written


@pytest.mark.parametrize("name", ["models.json", "models.slim.json"])
def test_the_table_stays_ours_when_another_file_is_deleted(project, name):
    project.run()
    project.output.with_name(name).unlink()
    project.run()
    assert name in project.files


def test_empty_files_are_filled(project):
    for name in dict(FOREIGN):
        put(project, name, "\n" if name.endswith(".json") else "")
    project.run()
    project.run("validate")
    assert list(project.records) == ["acme/seven"]


def test_our_files_stay_ours_after_an_editor_has_saved_them(project):
    project.run()
    written = project.files
    for name, content in written.items():
        saved = (
            json.dumps(json.loads(content), indent=4, sort_keys=True).encode() if name.endswith(".json") else content
        )
        if not name.endswith((".jsonl", ".lock")):
            project.output.with_name(name).write_bytes(b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n"))
    project.run()
    assert project.records["acme/seven"] == json.loads(written["models.json"])["models"][0]
    assert project.files["models.csv"] == written["models.csv"]


def test_our_files_stay_ours_when_they_are_saved_as_utf_16(project):
    project.run()
    before = project.records
    for name in ("models.json", "models.csv", "skipped.json"):
        project.output.with_name(name).write_bytes(project.files[name].decode().encode("utf-16"))
    project.run()
    assert project.records == before


@pytest.mark.parametrize("metadata", [{}, {"schema_version": 1}])
def test_a_site_that_uses_our_words_for_its_own_keys_is_shown_the_way_too(project, metadata):
    put(project, "models.json", json.dumps({"metadata": metadata, "models": [SITE_ROWS[0] | {"provenance": "Kim"}]}))
    assert "--flat data/models.json --output census/" in project.run(expect=2).err
    project.run("--flat", "data/models.json", "--output", "census/")
    assert project.records["acme/seven"]["provenance"] == "Kim"


def change_cells(project, changes):
    (row,), saved = csv.DictReader(project.files["models.csv"].decode().splitlines()), io.StringIO()
    csv.writer(saved).writerows([row, (row | changes).values()])
    project.output.with_name("models.csv").write_bytes(saved.getvalue().encode())


@pytest.mark.parametrize(
    "changes",
    [
        {"hidden_size": "4097"},
        {"likes": ""},
        {"weight_bytes": "13476831233"},
        {"weight_bytes": "1.4E+11"},
        {"estimated_exact": "FALSE"},
        {"tool_calling": "TRUE"},
        {"created_at": "2025-02-28"},
        {"stale": "ask Kim"},
    ],
)
def test_an_edit_to_any_cell_is_kept(project, changes):
    project.run()
    change_cells(project, changes)
    assert "models.csv" in project.run(expect=2).err


@pytest.mark.parametrize(
    "changes",
    [
        {"weight_bytes": "1.34768E+10", "estimated_exact": "TRUE", "created_at": "3/1/2025 0:00"},
        {"weight_bytes": "1,35E+10", "estimated_exact": "WAHR", "tuned_for_code": "FALSCH"},
        {"hidden_size": "4096.0", "created_at": "2025-03-01 00:00:00+00:00"},
        {"weight_bytes": "13,476,831,232", "hidden_size": "4.096", "vocab_size": "32 000"},
    ],
    ids=["Excel", "German Excel", "pandas", "grouped digits"],
)
def test_another_way_to_write_a_value_is_no_edit(project, changes):
    project.run()
    change_cells(project, changes)
    project.run()


def test_an_edit_to_the_dataset_is_not_taken_for_one_to_the_table(project):
    project.run()
    project.output.write_text(project.output.read_text().replace('"likes": 10', '"likes": 11'))
    assert project.records["acme/seven"]["likes"] == 11
    project.run()
