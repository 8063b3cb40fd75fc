"""vLLM's own images, run as in its docs: deployment/docker.md."""

from scraper.plan.devices.catalog import Gpu
from scraper.plan.engines.shell import join_command
from scraper.plan.engines.support import table

_NVIDIA = "--runtime nvidia --gpus all"
_AMD = "--device /dev/kfd --device /dev/dri --group-add=video --cap-add=SYS_PTRACE --security-opt seccomp=unconfined"
# The shell expands the tilde, and Docker takes the token from its environment, so the command never holds it.
_SHARED = "-v ~/.cache/huggingface:/root/.cache/huggingface --env HF_TOKEN -p 8000:8000 --ipc=host"
_MOUNT = "/model"


def image(gpu: Gpu) -> str:
    """Of the version that the plans are for."""
    return f"vllm/vllm-openai{'-rocm' if gpu.vendor == 'amd' else ''}:v{table('vllm')['version']}"


def start(weights: str, gpu: Gpu, *, is_local: bool) -> str:
    """What stands for `vllm serve WEIGHTS`."""
    # Docker takes a bare name for one of its own volumes.
    folder = weights if weights.startswith(("/", "./")) else f"./{weights}"
    mount = [("-v", f"{folder}:{_MOUNT}:ro")] if is_local else []
    rest = join_command([*mount, (image(gpu),), ("--model", _MOUNT if is_local else weights)])
    return f"docker run {_AMD if gpu.vendor == 'amd' else _NVIDIA} {_SHARED} {rest}"
