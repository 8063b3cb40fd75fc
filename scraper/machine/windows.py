"""The RAM, the cores, and AMD's and Intel's GPUs, on Windows."""

import re
from typing import Literal

from scraper.machine.gpu_tools import DetectedGpu, Run, clean_name, whole_number

_VENDOR_WORDS: dict[str, Literal["amd", "intel"]] = {"amd": "amd", "radeon": "amd", "intel": "intel"}
# The list of devices caps their memory at 4 GiB, so that is read from each one's driver key. Some store it as bytes.
GPUS_SCRIPT = r"""
foreach ($gpu in Get-CimInstance Win32_VideoController) {
  $root = 'HKLM:\SYSTEM\CurrentControlSet'
  $driver = (Get-ItemProperty -LiteralPath ($root + '\Enum\' + $gpu.PNPDeviceID)).Driver
  $size = (Get-ItemProperty -LiteralPath ($root + '\Control\Class\' + $driver)).'HardwareInformation.qwMemorySize'
  if ($size -is [byte[]]) { $size = [BitConverter]::ToInt64($size, 0) }
  $gpu.Name + '|' + $size
  $size = $null
}"""
RAM_SCRIPT = "(Get-CimInstance Win32_ComputerSystem).TotalPhysicalMemory"
CORES_SCRIPT = "(Get-CimInstance Win32_Processor | Measure-Object NumberOfCores -Sum).Sum"


def windows_gpus(run: Run) -> list[DetectedGpu]:
    rows = [line.partition("|") for line in _powershell(run, GPUS_SCRIPT).splitlines()]
    return [
        DetectedGpu(clean_name(name), vendor, whole_number(size))
        for name, _, size in rows
        if (vendor := _VENDOR_WORDS.get(re.split(r"\W", name.lower())[0]))
    ]


def windows_ram_bytes(run: Run) -> int | None:
    return whole_number(_powershell(run, RAM_SCRIPT))


def windows_cores(run: Run) -> int | None:
    return whole_number(_powershell(run, CORES_SCRIPT))


def _powershell(run: Run, script: str) -> str:
    return run(["powershell", "-NoProfile", "-NonInteractive", "-Command", script])
