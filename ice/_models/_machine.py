"""What this machine can give a model, found out before anything large is downloaded."""

import importlib
import os
import shutil
import sys
from pathlib import Path

from ice import settings
from ice.errors import ModelError

_HOSTED = "Or use a model on a server, such as --model ollama:<name>."
_SYSTEM_LIBRARY = {
    "linux": "Install OpenMP: `apt install libgomp1` or `dnf install libgomp`.",
    "win32": "Install the Microsoft Visual C++ Redistributable.",
}
# Beside the weights: what has been read, and the engine's own buffers.
_WORKING_MEMORY = 1.6


def require_engine() -> None:
    """Load llama.cpp, or say what it lacks."""
    processor = Path("/proc/cpuinfo")
    features = processor.read_text().split() if processor.exists() else []
    if "sse2" in features and "avx2" not in features:
        raise ModelError(f"The local model needs a processor with AVX2. {_HOSTED}", fatal=True)
    try:
        importlib.import_module("xllamacpp")
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "xllamacpp"
        cure = "Reinstall xllamacpp, if it has a wheel for this platform."
        cure = cure if absent else _SYSTEM_LIBRARY.get(sys.platform, cure)
        raise ModelError(
            f"The local model's engine does not load: {error}. {cure} {_HOSTED}", fatal=True
        ) from None


def memory() -> int:
    """Return the bytes of memory that this process may use."""
    import xllamacpp

    total = max(int(device["memory_total"]) for device in xllamacpp.get_device_info())
    container = Path("/sys/fs/cgroup/memory.max")
    limit = container.read_text().strip() if container.exists() else ""
    return min(total, int(limit)) if limit.isdigit() else total


def graphics_card() -> str | None:
    """Name the GPU that llama.cpp will use, if its build has one."""
    import xllamacpp

    devices = xllamacpp.get_device_info()
    return next(
        (card["description"] for card in devices if card["type"].name.endswith("GPU")), None
    )


def threads() -> int:
    # Hyper-threads do not help, and more threads than free cores is far slower than fewer.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.number("ICE_THREADS", min(cores or 1, max(2, (cores or 1) // 2)))


def local_hardware() -> str:
    """Say what the embedded model runs on."""
    card = graphics_card()
    return f"the GPU, {card}" if card else f"the CPU, with ICE_THREADS={threads()}"


def require_memory(weights: float, name: str, advice: str) -> None:
    if (needed := weights * _WORKING_MEMORY) > (there := memory()):
        raise ModelError(
            f"{name} needs about {needed / 1e9:.1f} GB of memory, and this machine has"
            f" {there / 1e9:.1f} GB.{advice}",
            fatal=True,
        )


def require_disk(needed: float, folder: Path, name: str, advice: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise ModelError(
            f"{name} needs {needed / 1e9:.1f} GB of disk, and {folder} has {free / 1e9:.1f} GB"
            f" free. Make room, or set HF_HOME to a folder on another disk.{advice}",
            fatal=True,
        )
