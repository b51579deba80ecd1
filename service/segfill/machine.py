"""How much memory this process may use, which in a container is less than the machine has."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

# By the controllers that /proc/self/cgroup names for a group: none in version 2 of cgroups.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's group and of each above it. A container sees only the top."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers in _LIMIT_FILES:
            group = PurePosixPath(path.lstrip("/"))
            for level in (group, *group.parents):
                file = root / "sys/fs/cgroup" / controllers / level / _LIMIT_FILES[controllers]
                if file.exists() and (limit := file.read_text().strip()).isdigit():
                    yield int(limit)


def memory_limit(root: Path = Path("/")) -> int:
    return min([psutil.virtual_memory().total, *_cgroup_limits(root)])
