"""The Action in someone else's repository, with a bare remote and the loopback Hub."""

import asyncio
import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from scripts.loopback_hub import refusal
from tests.action.runner import ACTION, CHECKOUT, Runner
from tests.samples import llama, model

OURS = ["changes.jsonl", "models.csv", "models.d.ts", "models.json", "models.schema.json", "models.slim.json"]


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Owner", "-c", "user.email=owner@example.org", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


class Repository:
    def __init__(self, root):
        self.root, self.remote, self.runner = root, root / "remote.git", Runner(root)
        git(root, "init", "--bare", "--initial-branch=trunk", self.remote)
        git(root, "init", "--initial-branch=trunk", "first")
        git(root / "first", "remote", "add", "origin", self.remote)
        # A site may well have a scraper of its own.
        files = {"scraper.toml": 'publishers = ["acme"]\npinned = []\n', "scraper.py": "raise SystemExit(9)"}
        self.push(files, root / "first")

    def clone(self):
        folder = Path(tempfile.mkdtemp(dir=self.root))
        git(self.root, "clone", "--depth=1", self.remote.as_uri(), folder)
        return folder

    def push(self, files, folder=None):
        folder = folder or self.clone()
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        git(folder, "add", ".")
        git(folder, "commit", "--message", "By hand")
        git(folder, "push", "origin", "trunk")

    def run(self, workspace=None, expect=0, **inputs):
        job = self.runner.run(workspace or self.clone(), **{"commit": "true", "patience": "0"} | inputs)
        assert job.code == expect, job.log
        return job

    @property
    def subjects(self):
        return git(self.remote, "log", "--format=%s").splitlines()

    @property
    def last_changed(self):
        return git(self.remote, "show", "--name-only", "--format=", "-z").strip("\0").split("\0")

    def read(self, name="data/models.json"):
        return json.loads(git(self.remote, "show", f"trunk:{name}"))


@pytest.fixture
def repository(tmp_path, hub):
    hub.add(model("acme/seven"))
    return Repository(tmp_path)


def test_a_week_commits_only_its_own_files_and_a_quiet_week_nothing(repository, hub):
    workspace = repository.clone()
    (workspace / "build.log").touch()
    (workspace / "staged").touch()
    git(workspace, "add", "staged")
    job = repository.run(workspace)
    assert job.outputs == {"status": "complete", "commit": git(repository.remote, "rev-parse", "trunk")}
    assert repository.last_changed == [f"data/{name}" for name in (*OURS, "skipped.json")]
    assert "| acme/seven | 6.74B, estimated |" in job.summary
    assert repository.run().outputs == {"status": "complete", "commit": ""}
    assert repository.subjects == ["Refresh the dataset", "By hand"]


def test_the_cache_is_restored_and_can_be_touched_alone(repository, hub):
    repository.run(commit="false")
    assert repository.subjects == ["By hand"]
    hub.requests.clear()
    assert repository.run(cache_only="true").outputs == {"status": "", "commit": ""}
    assert (hub.requests, [entry["uses"] for entry in repository.runner.cache.values()]) == ([], [1])
    repository.run()
    assert (hub.files_asked_for(), repository.read()["metadata"]["count"]) == ([], 1)


def test_it_sets_up_a_python_that_ci_tests_and_later_steps_keep_theirs(repository):
    job = repository.run()
    ci = yaml.safe_load((CHECKOUT / ".github/workflows/ci.yml").read_text())
    assert job.pythons_set_up == ci["jobs"]["check"]["strategy"]["matrix"]["python"][-1:]
    assert job.programs_added == ["model-census"]


def test_a_python_that_is_named_is_the_only_one_tried(repository):
    assert repository.run(python=str(repository.runner.python)).pythons_set_up == []
    assert "/no/such/python is not one" in repository.run(python="/no/such/python", expect=2).log


async def never_answer(writer):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("answer", "inputs", "code"),
    [(refusal(500), {}, 1), (refusal(500), {"strict": "false"}, 0), (never_answer, {"minutes": "0.25"}, 1)],
    ids=["strict", "lenient", "out of time"],
)
def test_a_partial_run_is_committed_before_it_fails(repository, hub, answer, inputs, code):
    hub.add(model("acme/failing", llama(num_hidden_layers=33)))
    hub.interfere = lambda request: answer if "failing" in request.path else None
    assert repository.run(expect=code, **inputs).outputs["status"] == "partial"
    dataset = repository.read()
    assert ([record["id"] for record in dataset["models"]], dataset["metadata"]["status"]) == (
        ["acme/seven"],
        "partial",
    )


def test_a_failed_run_commits_nothing(repository, hub):
    job = repository.run(expect=1, strict="false", hf_token="hf_wrong")
    assert (job.outputs["status"], repository.subjects) == ("failed", ["By hand"])
    assert ("token" in job.log, "hf_wrong" in job.log) == (True, False)


def test_a_branch_that_moved_is_built_upon(repository):
    workspace = repository.clone()
    (workspace / "scraper.py").write_text("# edited by an earlier step")
    repository.push({"README": "Meanwhile"})
    repository.run(workspace)
    assert repository.subjects == ["Refresh the dataset", "By hand", "By hand"]
    assert (workspace / "scraper.py").read_text() == "# edited by an earlier step"


def test_a_conflicting_change_is_never_overwritten(repository):
    workspace = repository.clone()
    repository.push({"data/models.json": '{"mine": true}'})
    assert "::error::The same files were changed" in repository.run(workspace, expect=1).log
    assert repository.read() == {"mine": True}


def test_a_rejected_push_fails_with_the_remedy(repository):
    hook = repository.remote / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho protected branch\nexit 1\n")
    hook.chmod(0o755)
    job = repository.run(expect=1)
    assert "::error::The push was rejected; give the job 'contents: write'" in job.log
    assert (job.outputs["commit"], repository.subjects) == ("", ["By hand"])


def test_a_sites_files_may_have_any_names(repository):
    odd = "-a b;$(touch ran)`touch ran`'\"*"
    repository.push({f"{odd}.json": '{"vendors": ["acme"]}'})
    workspace = repository.clone()
    repository.run(workspace, config=f"{odd}.json", output=f"{odd}/", flat=f"site/{odd}")
    assert [row["name"] for row in repository.read(f"site/{odd}")["models"]] == ["seven"]
    assert repository.read(f"{odd}/models.json")["metadata"]["count"] == 1
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize("inputs", [{"commit": "yes"}, {"allow_removals": "1"}, {"minutes": "5; touch ran"}])
def test_a_bad_input_is_named(repository, inputs):
    assert f"::error::The input {next(iter(inputs)).replace('_', '-')} must" in repository.run(expect=2, **inputs).log


def test_the_switches_reach_the_refresh(repository, hub):
    for number in range(7):
        hub.add(model(f"beta/m{number}"))
    repository.push({"wide.toml": 'publishers = ["acme", "beta"]\npinned = []\n'})
    repository.run(config="wide.toml")
    assert "Refusing to remove 7" in repository.run(prune="true", expect=1).log
    hub.requests.clear()
    repository.run(prune="true", allow_removals="True", full="true")
    assert (repository.read()["metadata"]["count"], "acme/seven/config.json" in hub.files_asked_for()) == (1, True)


def test_our_workflow_and_the_manuals_use_real_inputs_and_start_from_the_branchs_tip():
    examples = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/my-site.md").read_text(), re.DOTALL)
    for text in ((CHECKOUT / ".github/workflows/refresh.yml").read_text(), examples[0]):
        workflow = yaml.safe_load(text)
        (step,) = (step for step in workflow["jobs"]["refresh"]["steps"] if "commit" in step.get("with", {}))
        assert step["with"].keys() <= ACTION["inputs"].keys()
        assert f"'{workflow[True]['schedule'][1]['cron']}'" in step["with"]["cache-only"]
        assert workflow["jobs"]["refresh"]["steps"][0]["with"]["ref"] == "${{ github.ref }}"
