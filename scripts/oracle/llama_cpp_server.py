"""Give the real `llama-server` our command, and compare its resident memory after many prompts with the plan.

    micromamba create -p .venv/llama -c conda-forge llama.cpp
    python -m scripts.oracle.llama_cpp_server --programs .venv/llama/bin

It needs Linux, and downloads SmolLM2-135M-Instruct. Each model lies on a loopback Hub beside a draft model of the same
type, as in some real repositories. Exits 1 if the server doesn't start, answers wrongly, or outgrows the RAM that the
plan leaves to it.
"""

import argparse
import json
import os
import random
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from scripts.loopback_hub import LoopbackHub, Model, Request, Response
from scripts.oracle.llama_cpp_small import write_sliding, write_smollm

MIB = 2**20
WORKLOAD = ("--gpu", "cpu", "--ram-gb", "4", "--context", "2048", "--quant", "Q8_0")
PROMPT_TOKENS, START_SECONDS = 600, 60
ONE_LETTER = {"n_predict": 1, "grammar": 'root ::= "a"'}  # after nonsense, it may write half a character and fail
MODELS = {"smollm": (write_smollm, "Paris"), "sliding": (write_sliding, "")}


def list_branches(request: Request) -> Response | None:
    """llama.cpp asks for these, and we don't."""
    branches = {"branches": [{"name": "main", "targetCommit": Model.sha}]}
    return Response(200, json.dumps(branches).encode()) if request.path.endswith("/refs") else None


@contextmanager
def serving(command: list[str], environment: dict[str, str], log: Path) -> Iterator[tuple[httpx.Client, int]]:
    """A client of the server once it is ready, and its process id."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with log.open("w") as output:
        server = subprocess.Popen([*command, "--port", str(port)], env=environment, stdout=output, stderr=output)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            deadline = time.monotonic() + START_SECONDS
            while not is_ready(client):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"llama-server didn't start:\n{log.read_text()[-2000:]}")
                time.sleep(0.2)
            yield client, server.pid
    finally:
        server.kill()
        server.wait()


def is_ready(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/health").is_success
    return False


def peak_resident_bytes(process: int) -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])


def check(name: str, hub: LoopbackHub, scratch: Path, options: argparse.Namespace) -> bool:
    (write, expected), path = MODELS[name], scratch / f"{name}-Q8_0.gguf"
    write(path)
    files = {f"MTP/mtp-{path.name}": b"GGUF, but not the model", path.name: path.read_bytes()}
    repository = hub.add(Model(f"acme/{name}-GGUF", files, fields={"tags": ["gguf"]})).id
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "HF_ENDPOINT": hub.url, "LLAMA_ARG_THREADS": "1"}
    arguments = [sys.executable, "-m", "scraper", "size", repository, *WORKLOAD, "--json"]
    plan = json.loads(subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, check=True).stdout)["plan"]
    program, *words = shlex.split(plan["command"])
    print(plan["command"])
    with serving([str(options.programs / program), *words], environment, scratch / "log") as (client, process):
        question = {"messages": [{"role": "user", "content": "What is the capital of France?"}], "temperature": 0}
        reply = client.post("/v1/chat/completions", json=question | ({"max_tokens": 16} if expected else ONE_LETTER))
        answer = reply.raise_for_status().json()["choices"][0]["message"]["content"]
        at_first, chance = peak_resident_bytes(process), random.Random(0)
        for _ in range(options.prompts):
            prompt = chance.choices(range(1000, 40_000), k=PROMPT_TOKENS)
            client.post("/completion", json={"prompt": prompt, **ONE_LETTER}).raise_for_status()
        at_last = peak_resident_bytes(process)
    (host,) = plan["devices"]
    planned = host["weight_bytes"] + host["cache_bytes"] + host["overhead_bytes"]
    allowed = planned + host["free_bytes"]
    print(f"  Answer: {answer!r}")
    print(f"  Planned {planned // MIB:,} MiB, and at most {allowed // MIB:,} with earlier prompts.")
    print(f"  Peak resident {at_first // MIB:,} MiB, and {at_last // MIB:,} after {options.prompts} more prompts.")
    return expected in answer and at_last <= allowed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of llama.cpp's programs")
    parser.add_argument("--prompts", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, LoopbackHub() as hub:
        hub.interfere = list_branches
        passed = [check(name, hub, Path(scratch), options) for name in MODELS]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
