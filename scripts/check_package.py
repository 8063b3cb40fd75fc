"""Installs the package as a user would, and runs each command from an empty folder outside the checkout.

It uses the Python that runs it and needs only the standard library, so it also works on macOS and Windows.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from collections.abc import Sequence
from pathlib import Path

from scripts.loopback_hub import LoopbackHub, Model

CHECKOUT = Path(__file__).resolve().parent.parent
EXAMPLE, EXAMPLE_PARAMETERS = "example/nanochat-d20", 560_988_160
SHIPPED = "openai/gpt-oss-120b"
# The code pages that Windows uses for files and pipes lack some of these letters.
NOT_ASCII = "é ā 模型"
MAX_SECONDS = 600
OUR_WARNING = re.compile(r"[/\\]scraper[/\\].*\.py:\d+: \w*Warning")


def run(command: Sequence[str | Path], folder: Path, environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace", timeout=MAX_SECONDS
    )
    require(done.returncode == 0, f"{done.stdout}{done.stderr}{' '.join(map(str, command))} failed.")
    return done


def require(condition: object, message: str) -> None:
    if not condition:
        sys.exit(f"Error: {message}")


def lowest_versions() -> str:
    """Constraints that hold each dependency at its lower bound."""
    dependencies = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    require(all(">=" in each for each in dependencies), "Each dependency in pyproject.toml needs a lower bound.")
    return "\n".join(each.replace(">=", "==") for each in dependencies)


def install(package: str, constraints: str, scratch: Path, environment: dict[str, str]) -> Path:
    """Returns the installed program."""
    venv.create(scratch / "venv", with_pip=True, symlinks=os.name != "nt")
    programs = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
    (scratch / "constraints.txt").write_text(constraints, "utf-8")
    pip = [programs / "python", "-m", "pip", "install", "--quiet"]
    run([*pip, "--constraint", "constraints.txt", package], scratch, environment)
    return programs / "model-census"


class User:
    """Runs commands in one folder. A failure, or a Python warning that points at our code, ends the check."""

    def __init__(self, program: Path, folder: Path, environment: dict[str, str]) -> None:
        self.program, self.folder = program, folder
        warnings = {"PYTHONWARNINGS": "default,ignore::ResourceWarning", "PYTHONWARNDEFAULTENCODING": "1"}
        self.environment = environment | warnings
        self.commands_run: set[str] = set()

    def run(self, *arguments: str, expect: str = "") -> str:
        done = run([self.program, *arguments], self.folder, self.environment)
        said, command = done.stdout + done.stderr, " ".join(arguments)
        require(not OUR_WARNING.search(done.stderr), f"`{command}` gave a warning:\n{done.stderr}")
        require(expect in said, f"`{command}` did not say {expect!r}:\n{said}")
        self.commands_run.add(arguments[0])
        return done.stdout

    def run_in_both_forms(self, *arguments: str, expect: str) -> None:
        self.run(*arguments, expect=expect)
        require(json.loads(self.run(*arguments, "--json")), f"`{' '.join(arguments)} --json` is empty.")

    def check_file(self, name: str, expect: object) -> None:
        require(str(expect) in (self.folder / name).read_text("utf-8"), f"{name} lacks {expect!r}.")


def use_the_shipped_dataset(user: User) -> None:
    user.run("--version", expect="model-census")
    user.run("site", "--out", "shipped", expect="came with model-census")
    user.run_in_both_forms("size", SHIPPED, "--gpu", "H100", expect="vllm serve")
    user.run_in_both_forms("compare", SHIPPED, expect="H100")
    user.run_in_both_forms("fit", "--gpu", "H100", expect="H100")
    user.run("fit", expect="Found")


def make_a_dataset(user: User, hub: LoopbackHub) -> None:
    config = (CHECKOUT / "docs/example/config.json").read_bytes()
    files = {"config.json": config, "README.md": f"# {NOT_ASCII}\n\nIt has **561M** parameters.\n".encode()}
    hub.add(Model(EXAMPLE, files))
    settings = f'# {NOT_ASCII}\npublishers = ["example"]\npinned = []\nmin_params = 0\n'
    (user.folder / "scraper.toml").write_text(settings, "utf-8")
    user.run("refresh", "--strict", "--source", NOT_ASCII)
    user.check_file("data/models.json", EXAMPLE_PARAMETERS)
    user.run("refresh", "--strict", "--full")  # over its own files, and with a cache
    user.run("validate")
    user.run_in_both_forms("explain", EXAMPLE, expect=f"{EXAMPLE_PARAMETERS:,}")
    user.run_in_both_forms("diff", "--since", "1d", expect=EXAMPLE)
    user.run("site", "--out", NOT_ASCII)
    user.check_file(f"{NOT_ASCII}/index.html", "<html")
    user.check_file(f"{NOT_ASCII}/api/models/{EXAMPLE}.json", EXAMPLE_PARAMETERS)

    local_model = Path("models", EXAMPLE)
    (user.folder / local_model).mkdir(parents=True)
    (user.folder / local_model / "config.json").write_bytes(config)
    user.run("--from-dir", "models", "--output", f"local{os.sep}")
    user.check_file("local/models.json", EXAMPLE_PARAMETERS)
    user.run("size", str(local_model), "--gpu", "H100", expect="H100")


def check_that_each_command_ran(user: User) -> None:
    commands = set(re.findall(r"^  (\w+)", user.run("--help").partition("Commands:")[2], re.MULTILINE))
    require(commands, "--help lists no commands.")
    require(commands <= user.commands_run, f"This check never runs {sorted(commands - user.commands_run)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", nargs="?", default=str(CHECKOUT), help="such as git+file:///path/to/checkout")
    parser.add_argument("--lowest", action="store_true", help="take the lowest versions that pyproject.toml allows")
    options = parser.parse_args()
    constraints = lowest_versions() if options.lowest else (CHECKOUT / "constraints.txt").read_text("utf-8")
    ambient = ("GITHUB_", "HF_", "HUGGING_FACE_", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ambient)}
    with tempfile.TemporaryDirectory() as temporary, LoopbackHub() as hub:
        scratch = Path(temporary)
        program = install(options.package, constraints, scratch, environment)
        (scratch / "empty").mkdir()
        environment |= {"HF_ENDPOINT": hub.url, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        environment |= {"HF_HOME": str(scratch / "hf-home"), "XDG_CACHE_HOME": str(scratch / "cache")}
        user = User(program, scratch / "empty", environment)
        use_the_shipped_dataset(user)
        make_a_dataset(user, hub)
        check_that_each_command_ran(user)
    versions = "lowest" if options.lowest else "pinned"
    print(f"Each command works on Python {sys.version.split()[0]}, with the {versions} versions of the dependencies.")


if __name__ == "__main__":
    main()
