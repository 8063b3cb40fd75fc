"""The outputs here are written in the formats that the tools print in public bug reports."""

import json
import sys
from pathlib import Path

import pytest

from scraper.machine import gpu_tools
from scraper.machine.detect import Machine, detect_machine, local_hardware

GIB = 2**30


@pytest.fixture
def detect(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def detect(outputs, system="Linux", ram_gib=62.5):
        """An output is found by the tool's name, or by its last argument."""
        monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": int(ram_gib * GIB) // 4096, "SC_PAGE_SIZE": 4096}.get)

        def run(command):
            return outputs.get(command[0]) or outputs.get(command[-1], "")

        return local_hardware(detect_machine(run, system=system, root=tmp_path))

    return detect


def nvidia(*cards):
    lines = [f"{index}, GPU-{index}a3f9c1e-52b7-4d08-9e6a-0c1d2e3f4a5b, {card}\n" for index, card in enumerate(cards)]
    return {"nvidia-smi": "".join(lines)}


def rocm(*cards):
    keys = ("Card Series", "GFX Version", "VRAM Total Memory (B)", "GTT Total Memory (B)")
    listed = {f"card{index}": dict(zip(keys, map(str, card), strict=True)) for index, card in enumerate(cards)}
    return {"rocm-smi": "WARNING: AMD GPU device(s) is/are in a low-power state.\n\n" + json.dumps(listed) + "\n"}


def mac(chip, gib, version="26.1", limit_mb=0):
    keys = ("machdep.cpu.brand_string", "hw.memsize", "kern.osproductversion", "iogpu.wired_limit_mb")
    return {key: f"{value}\n" for key, value in zip(keys, (chip, gib * GIB, version, limit_mb), strict=True)}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


def summary(hardware):
    return [(gpu.name, round(gpu.memory_bytes / GIB, 1)) for gpu in hardware.gpus]


@pytest.mark.parametrize(
    ("card", "name", "gib", "bandwidth"),
    [
        ("NVIDIA GeForce RTX 4090, 24564", "RTX 4090", 23.5, 1008),
        ("NVIDIA GeForce RTX 4090, 23028", "RTX 4090", 22.0, 1008),  # with error correction on
        ("NVIDIA GeForce RTX 4090, 49140", "RTX 4090 48GB", 47.5, 1008),
        ("NVIDIA GeForce RTX 4060 Ti, 16380", "RTX 4060 Ti 16GB", 15.5, 288),
        ("NVIDIA GeForce RTX 3060, 8192", "RTX 3060 8GB", 7.5, 240),
        ("NVIDIA GeForce RTX 5070 Laptop GPU, 8151", "RTX 5070 Laptop", 7.5, 384),
        ("NVIDIA H100 80GB HBM3, 81559", "H100 SXM", 79.2, 3350),
        ("NVIDIA B300 SXM6 AC, 275040", "B300 HGX", 267.7, 7750),
        ("NVIDIA RTX A4000 Laptop GPU, 8192", "NVIDIA RTX A4000 Laptop GPU", 7.5, None),
    ],
)
def test_an_nvidia_card_has_the_memory_that_its_driver_reports(detect, card, name, gib, bandwidth):
    hardware = detect(nvidia(card))
    assert (summary(hardware), hardware.gpus[0].bandwidth_gbs, hardware.ram_gb) == ([(name, gib)], bandwidth, 62.5)
    assert ("no speed figures" in hardware.description) == (bandwidth is None)
    assert "alone means" not in (hardware.gpus[0].note or "")


def test_the_description_counts_the_cards(detect):
    hardware = detect(nvidia(*["NVIDIA GeForce RTX 3090, 24576"] * 2, "NVIDIA GeForce RTX 5080, 16303"))
    expected = "Found 2 x RTX 3090 (23.6 GiB usable each), RTX 5080 (15.5 GiB usable) and 62.5 GiB of RAM."
    assert (len(hardware.gpus), hardware.description) == (3, expected)


@pytest.mark.parametrize(("visible", "names"), [("1", ["L4"]), ("GPU-0a3f", ["T4"]), ("", []), ("-1", [])])
def test_cards_hidden_from_cuda_are_not_counted(detect, monkeypatch, visible, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.name for gpu in detect(nvidia("Tesla T4, 15360", "NVIDIA L4, 23034")).gpus] == names


def test_unified_memory_is_not_counted_again_as_ram(detect):
    hardware = detect(nvidia("NVIDIA GB10, [N/A]"), ram_gib=121.7)
    assert (summary(hardware), hardware.ram_gb) == ([("DGX Spark", 121.7)], None)


def test_a_processors_own_graphics_are_left_out(detect):
    cards = rocm(("Radeon RX 7900 XT", "gfx1100", 21458059264, 31 * GIB), ("Raphael", "gfx1036", 2**29, 31 * GIB))
    hardware = detect(cards)
    assert summary(hardware) == [("RX 7900 XT", 19.5)]
    assert hardware.description.endswith("The plan leaves out Raphael.")


def test_of_two_makers_the_one_with_more_memory_is_taken(detect):
    outputs = nvidia("NVIDIA GeForce RTX 4070 Laptop GPU, 8188") | rocm(("Phoenix1", "gfx1103", 4 * GIB, 30 * GIB))
    assert [gpu.name for gpu in detect(outputs).gpus] == ["RTX 4070 Laptop"]


@pytest.mark.parametrize(
    ("name", "vram_gib", "gtt_gib", "ram_gib", "usable"),
    [("Radeon 8060S Graphics", 96, 15.5, 31, 96), ("AMD Radeon Graphics", 0.5, 62, 124, 62)],
)
def test_a_ryzen_ai_max_gets_the_share_that_is_set(detect, name, vram_gib, gtt_gib, ram_gib, usable):
    hardware = detect(rocm((name, "gfx1151", int(vram_gib * GIB), int(gtt_gib * GIB))), ram_gib=ram_gib)
    assert (summary(hardware), hardware.ram_gb) == ([("Ryzen AI Max+ 395 128GB", usable)], None)


@pytest.mark.parametrize("wrap", [list, lambda cards: {"gpu_data": cards}])
def test_amd_smi_is_read_in_both_of_its_formats(detect, wrap):
    card = {"asic": {"market_name": "AMD Instinct MI300X"}, "vram": {"size": {"value": 196592, "unit": "MB"}}}
    output = json.dumps(wrap([{"gpu": index, **card} for index in range(2)]), indent=4)
    assert summary(detect({"amd-smi": output})) == [("MI300X", 192)] * 2


def test_an_amd_card_is_found_without_rocm(detect, tmp_path):
    card = {"device": "0x744c", "revision": "0xc8", "mem_info_vram_total": "25753026560", "mem_info_gtt_total": "1"}
    write(tmp_path / "sys/class/drm/renderD128/device", card)
    assert summary(detect({})) == [("AMD GPU", 23.5)]
    names = "# List of AMDGPU IDs\n1.0.0\n744C,\tC8,\tAMD Radeon RX 7900 XTX\n744C,\tCC,\tAMD Radeon RX 7900 XT"
    write(tmp_path, {"usr/share/libdrm/amdgpu.ids": names})
    assert summary(detect({})) == [("RX 7900 XTX", 23.5)]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (mac("Apple M4 Pro", 24), [("M4 Pro 24GB", 17.8)]),
        (mac("Apple M4 Pro", 24, version="15.6.1"), [("M4 Pro 24GB", 16)]),
        (mac("Apple M5 Max", 128, limit_mb=114688), [("M5 Max 128GB", 112)]),
        (mac("Apple M9", 32), [("Apple M9", 25)]),
    ],
)
def test_a_mac_has_the_limit_of_its_system(detect, outputs, expected):
    hardware = detect(outputs, "Darwin")
    assert (summary(hardware), hardware.gpus[0].unified_memory, hardware.ram_gb) == (expected, True, None)


def test_an_intel_mac_uses_its_cpu(detect):
    hardware = detect(mac("Intel(R) Core(TM) i9-9880H CPU @ 2.30GHz", 32), "Darwin")
    assert (hardware.gpus, hardware.description) == ([], "Found no GPU to use and 32 GiB of RAM.")


def test_windows_names_its_cards(detect):
    outputs = {
        "(Get-CimInstance Win32_VideoController).Name": "Intel(R) UHD Graphics 770\r\nAMD Radeon RX 9070 XT\r\n",
        "(Get-CimInstance Win32_ComputerSystem).TotalPhysicalMemory": "34078474240\r\n",
    }
    hardware = detect(outputs, "Windows")
    assert (summary(hardware), hardware.ram_gb) == ([("RX 9070 XT", 15.5)], 31.7)


@pytest.mark.parametrize(("limit", "ram_gb"), [("max", 62.5), (str(8 * GIB), 8)])
def test_a_container_has_only_its_share_of_the_ram(detect, tmp_path, limit, ram_gb):
    write(tmp_path, {"sys/fs/cgroup/memory.max": limit})
    assert detect({}).ram_gb == ram_gb


@pytest.mark.parametrize(
    "output",
    [
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n",
        "No devices were found\n",
        '{"card0": "N/A"}',
        '{"gpu_data": [{"asic": "N/A"}]}',
        '[{"gpu": 0',
        "null",
    ],
)
def test_a_tool_that_fails_finds_nothing(detect, output):
    assert detect(dict.fromkeys(("nvidia-smi", "rocm-smi", "amd-smi"), output)).gpus == []


def test_nothing_known_is_still_an_answer():
    assert local_hardware(Machine((), None)).description == "Found no GPU to use."


def test_a_missing_or_hanging_tool_gives_no_output(monkeypatch, tmp_path: Path):
    assert gpu_tools.run_tool([sys.executable, "-c", "print('here')"]) == "here\n"
    assert gpu_tools.run_tool([str(tmp_path / "absent")]) == ""
    monkeypatch.setattr(gpu_tools, "TIMEOUT_SECONDS", 0.2)
    assert gpu_tools.run_tool([sys.executable, "-c", "import time; print('late', flush=True); time.sleep(600)"]) == ""
