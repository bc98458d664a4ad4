"""What this process may use, and what must be set before our libraries are imported."""

import atexit
import gc
import math
import os
from pathlib import Path

_NO_TELEMETRY = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_UPDATE_CHECK")
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # more than a request makes, and frees by itself
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


def usable_cpus(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """By affinity and by a container's quota, either of which may be far below the host's count."""
    by_affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = []
    for line in _words(membership):
        group = Path(line.rpartition(":")[2].lstrip("/"))
        for each in (group, *group.parents):
            version_1 = cgroups / "cpu" / each
            quotas.append(_words(cgroups / each / "cpu.max"))
            quotas.append(_words(version_1 / "cpu.cfs_quota_us") + _words(version_1 / "cpu.cfs_period_us"))
    by_quota = [math.ceil(int(quota[0]) / int(quota[1])) for quota in quotas if len(quota) == 2 and quota[0].isdigit()]
    return min([by_affinity, *by_quota])


def _words(file: Path) -> list[str]:
    try:
        return file.read_text().split()
    except OSError:
        return []


def prepare_libraries() -> None:
    """ONNX Runtime reads its variable on import; its own switch comes too late to stop the first call home."""
    os.environ.update(dict.fromkeys(_NO_TELEMETRY, "1"))
    cpus = str(usable_cpus())
    for name in _THREAD_COUNTS:
        os.environ.setdefault(name, cpus)


def collect_garbage_seldom() -> None:
    """Our imports build many objects that live for good. Searching those would take a third of a command's time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
