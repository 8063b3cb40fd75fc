"""A build replaces and deletes only what a build wrote."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scraper.common.errors import CensusError, UsageError
from scraper.site import build_site, folder
from tests.site.samples import dataset, event, record

CHECKOUT = Path(__file__).parents[2]
IS_ON_GITHUB = bool(os.getenv("GITHUB_ACTIONS"))
STORED = CHECKOUT / "tests" / "dataset" / "version-1-with-history"
BEFORE, AFTER = dataset([record("a/stays"), record("b/goes")]), dataset([record("a/stays"), record("c/comes")])
OWN = {
    "index.html": "<h1>Mine</h1>",
    "feed.xml": '<?xml version="1.0"?><feed><author><name>Kim</name></author></feed>',
    "models.json": '{"models": [{"id": "a/b"}]}',
    "models.csv": "id,price\na/b,3\n",
    "changes.jsonl": '{"what": "a new logo"}\n',
    "gpus.json": '{"gpus": []}',
    "js/app.js": "start();",
    "api/index.json": "{}",
    "api/models/a/stays.json": '{"id": "a/stays"}',
}


def contents(out):
    return {path.relative_to(out).as_posix(): path.is_file() and path.read_bytes() for path in out.rglob("*")}


def put(out, name, text):
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text(text)


def assert_refused(out, names):
    before = contents(out)
    with pytest.raises(UsageError) as refusal:
        build_site(AFTER, out)
    named = str(refusal.value).partition("replace ")[2].partition(", which")[0].split(", ")
    assert (sorted(named), contents(out)) == (sorted(str(out / name) for name in names), before)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "public"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    build_site(AFTER, site := tmp_path_factory.mktemp("fresh"))
    return contents(site)


@pytest.fixture(scope="module", params=["03a03aa", "1449f5d", "29bfb6b"])
def released_site(request, tmp_path_factory):
    """As that release's own code builds it."""
    if sys.version_info >= (3, 12):
        pytest.skip("these releases need Python 3.11")
    code = tmp_path_factory.mktemp(request.param)
    command = ["git", "archive", "--output", code / "code.tar", request.param, "scraper"]
    if not shutil.which("git") or subprocess.run(command, cwd=CHECKOUT, capture_output=True, check=False).returncode:
        (pytest.fail if IS_ON_GITHUB else pytest.skip)("this checkout lacks the history")
    subprocess.run(["tar", "-xf", "code.tar"], cwd=code, check=True)
    shutil.copytree(STORED.with_name("version-1") if request.param == "03a03aa" else STORED, code / "data")
    subprocess.run([sys.executable, "-m", "scraper", "site", "--out", "site"], cwd=code, check=True)
    assert (code / "site/js/dom.js").exists()
    return code / "site"


@pytest.mark.parametrize("was_built", [False, True])
def test_a_persons_files_are_all_named_and_nothing_is_written(out, was_built):
    if was_built:
        build_site(BEFORE, out)
    for name, text in OWN.items():
        put(out, name, text)
    assert_refused(out, OWN)


def test_a_file_of_ours_is_a_persons_once_they_have_edited_it(out):
    build_site(BEFORE, out)
    for name in ("index.html", "api/models/b/goes.json"):
        put(out, name, (out / name).read_text(encoding="utf-8").replace("en", "de"))
    assert_refused(out, ["index.html"])
    (out / "index.html").write_text("")
    build_site(AFTER, out)
    assert (out / "api/models/b/goes.json").exists()


def test_gits_line_endings_are_no_edit(out):
    build_site(BEFORE, out)
    for path in filter(Path.is_file, out.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    build_site(AFTER, out)
    assert b"c/comes" in (out / "models.csv").read_bytes()


def test_links_and_things_of_the_wrong_kind_are_in_the_way(out, tmp_path):
    put(out, "api", "a file")
    (out / "feed.xml").mkdir()
    (tmp_path / "elsewhere").touch()
    (out / "models.json").symlink_to(tmp_path / "elsewhere")
    (out / "index.html").symlink_to(tmp_path / "nowhere")
    assert_refused(out, ["api", "feed.xml", "models.json", "index.html"])


def test_the_folder_may_be_a_link(out, tmp_path, fresh):
    build_site(BEFORE, tmp_path / "served")
    out.symlink_to(tmp_path / "served")
    build_site(AFTER, out)
    assert contents(tmp_path / "served") == fresh


def test_the_datasets_own_folder_is_refused(project):
    shutil.copytree(STORED, "data")
    before = project.files
    assert "data/models.json" in project.run("site", "--out", "data", expect=2).err
    assert project.files == before


@pytest.mark.parametrize("last", ["index.html", "models.csv", "comes.json", "index.json"])
@pytest.mark.parametrize("was_built", [False, True])
def test_an_interrupted_build_is_finished_by_the_next_even_from_other_data(out, fresh, monkeypatch, last, was_built):
    if was_built:
        build_site(BEFORE, out)
    replace = folder.replace_file

    def fill_the_disk(path, content):
        replace(path, content)
        if path.name == last or path.name == "index.json":
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(folder, "replace_file", fill_the_disk)
        with pytest.raises(CensusError, match="No space"):
            build_site(dataset([record("c/comes"), record("c/brief")]), out, history=[event("added", "a/stays")])
    build_site(AFTER, out)
    assert contents(out) == fresh


@pytest.mark.parametrize("text", ["", '<<<<<<< HEAD\n{"digests": {'])
def test_a_site_whose_list_is_lost_is_still_ours(out, fresh, text):
    build_site(BEFORE, out, history=[event("added", "b/goes"), event("removed", "x/y")])
    put(out, folder.MANIFEST_FILE, text)
    build_site(AFTER, out)
    assert contents(out) == fresh


def test_the_list_deletes_nothing_outside_the_folder(out, tmp_path):
    put(tmp_path, "notes.txt", "Mine")
    digests = {name: [folder.digest(b"Mine")] for name in ("../notes.txt", str(tmp_path / "notes.txt"))}
    put(out, folder.MANIFEST_FILE, json.dumps({"digests": digests}))
    build_site(AFTER, out)
    assert (tmp_path / "notes.txt").exists()


def test_a_releases_site_becomes_todays_with_nothing_left_behind(out, released_site, fresh):
    shutil.copytree(released_site, out)
    mine = {"js/dom.js": b"// Mine now.", "js/mine.js": b"start();", "plans/prices.json": b"{}"}
    for name, content in mine.items():
        put(out, name, content.decode())
    build_site(AFTER, out)
    assert contents(out) == fresh | mine


def test_a_persons_files_in_a_releases_site_are_not_ours(out, released_site):
    shutil.copytree(released_site, out)
    for name, text in OWN.items():
        put(out, name, text)
    assert_refused(out, OWN)


def test_a_dataset_that_a_release_built_its_site_around_is_not_replaced(out, released_site):
    shutil.copytree(released_site, out)
    shutil.copytree(STORED, out, dirs_exist_ok=True)
    assert_refused(out, ["models.json", "changes.jsonl"])
