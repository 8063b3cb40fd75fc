"""Runs action.yml's own steps as GitHub's runner would, and refuses any syntax that it doesn't know."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parents[2]
ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
# What pip would install, which needs a network. scripts/check_package.py tries the real thing.
OFFLINE_PYTHON = f"""#!/bin/sh
if [ "$2" = venv ]; then
    mkdir -p "$4/bin" && cp "$0" "$4/bin/python"
elif [ "$2" = pip ]; then
    program=$(dirname "$0")/model-census
    printf '#!/bin/sh\\nPYTHONPATH="{CHECKOUT}" exec "{sys.executable}" -P -m scraper "$@"\\n' > "$program"
    chmod +x "$program"
fi
"""


@dataclass
class Job:
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    pythons_set_up: list = field(default_factory=list)
    programs_added: list = field(default_factory=list)  # to the path of later steps


class Runner:
    def __init__(self, root):
        self.root, self.cache = root, {}
        self.action = root / "action"
        (self.action / "scripts").mkdir(parents=True)
        for name in ("scripts/environment.sh", "pyproject.toml", "constraints.txt"):
            shutil.copy(CHECKOUT / name, self.action / name)
        self.python = root / "python"
        self.python.write_text(OFFLINE_PYTHON)
        self.python.chmod(0o755)
        # The runner's own Python, which the Action must neither use nor hide from later steps.
        self.programs = root / "bin"
        self.programs.mkdir()
        (self.programs / "python3").write_text('#!/bin/sh\n[ "$1" = -c ]\n')
        (self.programs / "python3").chmod(0o755)

    def run(self, workspace, **inputs):
        """One job on a new machine."""
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        assert inputs.keys() <= ACTION["inputs"].keys()
        machine, job = Path(tempfile.mkdtemp(dir=self.root)), Job()
        context = {f"inputs.{name}": inputs.get(name, each["default"]) for name, each in ACTION["inputs"].items()}
        context |= {"github.run_id": machine.name, "github.run_attempt": "1"}
        files = {name: machine / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
        for path in files.values():
            path.touch()
        environment = os.environ | files | {"HOME": machine, "RUNNER_TEMP": machine}
        environment |= {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": self.action}
        for step in ACTION["runs"]["steps"]:
            if job.code or not _holds(step.get("if"), context):
                continue
            values = {name: _expand(text, context) for name, text in (step.get("env") or step.get("with", {})).items()}
            if step.get("uses", "").startswith("actions/setup-python@"):
                job.pythons_set_up.append(values["python-version"])
                context[f"steps.{step['id']}.outputs.python-path"] = str(self.python)
                if values.get("update-environment") != "false":
                    files["GITHUB_PATH"].write_text(f"{self.python.parent}\n")
                continue
            if "uses" in step:
                self._use_cache(step["uses"], values, machine)
                continue
            assert (step["shell"], "${{" in step["run"]) == ("bash", False)
            added = files["GITHUB_PATH"].read_text().splitlines()
            path = os.pathsep.join([*added, str(self.programs), os.environ["PATH"]])
            files["GITHUB_OUTPUT"].write_text("")
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=workspace,
                env=environment | values | {"PATH": path},
                capture_output=True,
                text=True,
            )
            job.code, job.log = done.returncode, job.log + done.stdout + done.stderr
            for line in files["GITHUB_OUTPUT"].read_text().splitlines():
                name, _, value = line.partition("=")
                context[f"steps.{step['id']}.outputs.{name}"] = value
        added = files["GITHUB_PATH"].read_text().splitlines()
        on_the_path = (file for folder in added for file in Path(folder).iterdir())
        job.programs_added = [file.name for file in on_the_path if os.access(file, os.X_OK)]
        job.summary = files["GITHUB_STEP_SUMMARY"].read_text()
        job.outputs = {name: _expand(output["value"], context) for name, output in ACTION["outputs"].items()}
        return job

    def _use_cache(self, action, values, machine):
        folder = machine / values["path"].removeprefix("~/")
        if action.startswith("actions/cache/save@"):
            if folder.exists():
                self.cache[values["key"]] = {"folder": folder, "uses": 0}
            return
        assert action.startswith("actions/cache/restore@")
        if entries := [entry for key, entry in self.cache.items() if key.startswith(values["restore-keys"])]:
            shutil.copytree(entries[-1]["folder"], folder)
            entries[-1]["uses"] += 1


def _expand(text, context):
    def value(match):
        values = (
            context.get(name, "") if name.startswith("steps.") else context[name] for name in match[1].split(" || ")
        )
        return next(filter(None, values), "")

    return re.sub(r"\$\{\{ (.*?) \}\}", value, str(text).lower() if isinstance(text, bool) else text)


def _holds(condition, context):
    terms = (
        [re.fullmatch(r"(\S+) ([=!])= '(\w*)'", term).groups() for term in condition.split(" && ")] if condition else []
    )
    return all((context[name].lower() == text) == (sign == "=") for name, sign, text in terms)
