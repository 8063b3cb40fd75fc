"""Write scraper/plan/engines/support.json from the newest vLLM, Transformers and llama.cpp on PyPI.

    python -m scripts.support_table [--archives FOLDER]

It downloads about 300 MB with pip, unless the folder already has the three archives.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scripts.support_table.llama_cpp import read_llama_cpp
from scripts.support_table.source import read_archive
from scripts.support_table.transformers import read_transformers
from scripts.support_table.vllm import missing_parsers, read_vllm

TABLE = Path(__file__).parents[2] / "scraper/plan/engines/support.json"

# The section of the table, the package, the folder in it, and the reader.
_PACKAGES = (
    ("vllm", "vllm", "", read_vllm),
    ("transformers", "transformers", "", read_transformers),
    ("llama.cpp", "llama_cpp_python", "/vendor/llama.cpp/", read_llama_cpp),
)


def build_table(archives: Path) -> dict[str, Any]:
    table = {}
    for section, package, folder, read in _PACKAGES:
        if not any(archives.glob(f"{package}-*")):
            subprocess.run([sys.executable, "-m", "pip", "download", "--no-deps", "-d", archives, package], check=True)
        found = [path for path in archives.glob(f"{package}-*") if path.is_file()]
        if len(found) != 1:
            sys.exit(f"{archives} must hold one archive of {package}, and holds {len(found)}")
        source = read_archive(found[0], folder)
        table[section] = {"package": package.replace("_", "-"), "version": source.version} | read(source)
        if empty := [key for key, value in table[section].items() if not value and key != "deprecated_formats"]:
            sys.exit(f"{found[0].name} is laid out in a new way: nothing was found for {', '.join(empty)}")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--archives", type=Path, help="where the archives are, or are to be kept")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = build_table(options.archives or Path(scratch))
    sections = (
        f'"{name}": {{\n' + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in section.items()) + "\n}"
        for name, section in table.items()
    )
    TABLE.write_text("{\n" + ",\n".join(sections) + "\n}\n", encoding="utf-8")
    print(f"Wrote {TABLE.name} for", ", ".join(f"{each['package']} {each['version']}" for each in table.values()))
    if missing := missing_parsers(table["vllm"]):
        sys.exit(f"This vLLM lacks these parsers, so correct them in vllm/parsers.toml: {', '.join(missing)}")


if __name__ == "__main__":
    main()
