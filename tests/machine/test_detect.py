"""The outputs here are written in the formats that the tools print in public bug reports."""

import json
import sys
from pathlib import Path

import pytest

from scraper.common.errors import UsageError
from scraper.machine import gpu_tools, windows
from scraper.machine.detect import Machine, detect_machine, local_hardware

GIB = 2**30


@pytest.fixture
def detect(tmp_path, monkeypatch):
    for name in ("CUDA", "HIP", "ROCR"):
        monkeypatch.delenv(f"{name}_VISIBLE_DEVICES", raising=False)

    def detect(outputs, system="Linux", ram_gib=62.5):
        """An output is found by the tool's last argument, or by its name."""
        monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": int(ram_gib * GIB) // 4096, "SC_PAGE_SIZE": 4096}.get)

        def run(command):
            return outputs.get(command[-1]) or outputs.get(command[0], "")

        return local_hardware(detect_machine(run, system=system, root=tmp_path))

    return detect


def test_cores_are_counted_once_and_within_a_containers_share(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1, 2, 4, 5, 6}, raising=False)
    for number in range(8):
        (folder := tmp_path / f"sys/devices/system/cpu/cpu{number}/topology").mkdir(parents=True)
        (folder / "thread_siblings_list").write_text(f"{number % 4},{number % 4 + 4}\n")
    (tmp_path / "sys/fs/cgroup").mkdir(parents=True)
    for limit, cores in (("max 100000\n", 3), ("150000 100000\n", 2)):
        (tmp_path / "sys/fs/cgroup/cpu.max").write_text(limit)
        assert detect_machine(lambda _: "", system="Linux", root=tmp_path).cores == cores


@pytest.mark.parametrize(
    ("system", "outputs"),
    [
        ("Windows", {windows.CORES_SCRIPT: "6\r\n"}),
        ("Darwin", {"hw.perflevel0.physicalcpu": "6\n", "hw.physicalcpu": "10\n"}),
        ("Darwin", {"hw.physicalcpu": "6\n"}),
    ],
)
def test_other_systems_are_asked_for_their_cores(system, outputs):
    assert detect_machine(lambda command: outputs.get(command[-1], ""), system=system).cores == 6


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


def on_windows(*cards):
    return {windows.GPUS_SCRIPT: "".join(f"{card}\r\n" for card in cards), windows.RAM_SCRIPT: "34078474240\r\n"}


@pytest.mark.parametrize(
    ("cards", "name"),
    [
        (["Intel(R) UHD Graphics 770|", "AMD Radeon RX 9070 XT|"], "RX 9070 XT"),
        (["AMD Radeon(TM) 780M|8589934592", "AMD Radeon RX 9060 XT|17095983104"], "RX 9060 XT 16GB"),
        (["Intel(R) Arc(TM) 140V GPU (16GB)|", "Intel(R) Arc(TM) A770 Graphics|17079205888"], "Arc A770 16GB"),
    ],
)
def test_on_windows_a_card_has_the_memory_in_its_drivers_key(detect, cards, name):
    hardware = detect(on_windows(*cards), "Windows")
    assert (summary(hardware), hardware.ram_gb) == ([(name, 15.5)], 31.7)
    assert "WSL" in hardware.gpus[0].no_vllm_reason


@pytest.mark.parametrize(
    ("outputs", "system"),
    [
        (on_windows("AMD Radeon RX 9060 XT|"), "Windows"),
        (on_windows("AMD Radeon RX 580 Series|"), "Windows"),
        (nvidia("NVIDIA H100 80GB HBM3, [Insufficient Permissions]"), "Linux"),
    ],
)
def test_where_the_memory_cannot_be_told_it_asks(detect, outputs, system):
    with pytest.raises(UsageError, match="can't tell how much memory it has; name it with --gpu"):
        detect(outputs, system)


@pytest.mark.parametrize(
    ("outputs", "capability", "may_run_vllm"),
    [
        (nvidia("NVIDIA GeForce GTX 1080 Ti, 11264, 6.1"), 6.1, True),  # the capability then rules it out
        (nvidia("NVIDIA GeForce GTX 1080 Ti, 11264"), None, False),
        (rocm(("AMD Radeon RX 6700 XT", "gfx1031", 12 * GIB, GIB)), None, False),
        (rocm(("AMD Radeon RX 6800", "gfx1030", 16 * GIB, GIB)), None, False),
        (rocm(("AMD Radeon Graphics", "gfx1201", 32 * GIB, GIB)), None, True),
    ],
)
def test_a_card_says_what_decides_whether_vllm_runs(detect, outputs, capability, may_run_vllm):
    (gpu,) = detect(outputs).gpus
    assert (gpu.compute_capability, gpu.no_vllm_reason is None) == (capability, may_run_vllm)


def test_a_jetson_has_the_ram_that_the_system_leaves(detect, tmp_path):
    hardware = detect(nvidia("Orin (nvgpu), [N/A], 8.7"), ram_gib=61.4)
    assert (summary(hardware), hardware.gpus[0].unified_memory, hardware.ram_gb) == (
        [("Orin (nvgpu)", 55.3)],
        True,
        None,
    )
    write(tmp_path, {"etc/nv_tegra_release": "# R35 (release), REVISION: 4.1"})
    assert summary(detect({}, ram_gib=15)) == [("Jetson", 12)]


@pytest.mark.parametrize("memory", ["81559", "[Insufficient Permissions]"])
@pytest.mark.parametrize(("visible", "profile", "gb"), [("all", "3g.40gb", 40), ("MIG-b2", "1g.10gb", 10)])
def test_a_mig_slice_has_its_share_of_the_card(detect, monkeypatch, memory, visible, profile, gb):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    listing = (
        "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-0a3f9c1e)\n"
        "  MIG 3g.40gb     Device  0: (UUID: MIG-a1000000)\n"
        "  MIG 1g.10gb     Device  1: (UUID: MIG-b2000000)\n"
    )
    (gpu,) = detect(nvidia(f"NVIDIA H100 80GB HBM3, {memory}, 9.0") | {"-L": listing}).gpus
    assert (gpu.name, gpu.dollars_per_hour) == (f"H100 SXM MIG {profile}", None)
    assert 0.85 * gb * GIB < gpu.memory_bytes < 0.95 * gb * GIB
    assert gpu.bandwidth_gbs == pytest.approx(3350 * gb / 80, abs=0.1)


TWO_RADEONS = rocm(("Radeon RX 7900 XTX", "gfx1100", 24 * GIB, GIB), ("Radeon RX 7800 XT", "gfx1101", 16 * GIB, GIB))


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"HIP": "1"}, ["RX 7800 XT"]),
        ({"ROCR": "0"}, ["RX 7900 XTX"]),
        ({"ROCR": "1,0", "HIP": "0"}, ["RX 7800 XT"]),
        ({"HIP": "-1"}, []),
    ],
)
def test_cards_hidden_from_rocm_are_not_counted(detect, monkeypatch, settings, names):
    for name, value in settings.items():
        monkeypatch.setenv(f"{name}_VISIBLE_DEVICES", value)
    assert [gpu.name for gpu in detect(TWO_RADEONS).gpus] == names


def test_a_uuid_among_different_radeons_is_not_guessed_at(detect, monkeypatch):
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "GPU-4b2c1a9f")
    with pytest.raises(UsageError, match="which cards ROCR_VISIBLE_DEVICES names"):
        detect(TWO_RADEONS)


@pytest.mark.parametrize(("name", "target"), [("AMD Radeon Graphics", "gfx1103"), ("AMD Radeon 780M", "N/A")])
def test_integrated_graphics_are_no_second_card_whatever_memory_is_set_aside(detect, name, target):
    hardware = detect(rocm(("Radeon RX 7900 XTX", "gfx1100", 24 * GIB, GIB), (name, target, 8 * GIB, GIB)))
    assert [gpu.name for gpu in hardware.gpus] == ["RX 7900 XTX"]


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
