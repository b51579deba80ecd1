import psutil
import pytest

from segfill.machine import memory_limit

UNLIMITED = psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": 500}, 500),
        ("0::/", {"memory.max": "max"}, UNLIMITED),
        ("0::/slice/unit", {"slice/memory.max": 300, "slice/unit/memory.max": 700}, 300),
        ("5:cpu:/\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 400}, 400),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, UNLIMITED),
    ],
    ids=["container", "no limit", "systemd", "version 1", "no limit in version 1"],
)
def test_the_tightest_limit_on_memory_counts(tmp_path, groups, files, limit):
    contents = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, value in (contents | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert memory_limit(tmp_path) == limit


def test_a_system_without_cgroups_has_all_its_memory(tmp_path):
    assert memory_limit(tmp_path) == UNLIMITED
