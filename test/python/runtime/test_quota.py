"""The default count of threads follows the quotas of control groups, here in mock folders."""

import subprocess

import pytest

from helpers.paths import ROOT

NONE = 2**63 - 1
MAIN = """
#include "refold/Runtime/Quota.h"
#include <iostream>
int main(int, char **argv) { std::cout << refold::runtime::findCpuQuota(argv[1]); }
"""


def v2(top="/", at="/cg"):
    return f"30 24 0:26 {top} {at} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"


def v1(top="/", controllers="cpu,cpuacct"):
    return f"31 24 0:27 {top} /cg/{controllers} rw - cgroup cgroup rw,{controllers}\n"


def quota_v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


CASES = {
    "v2-container": (v2(), "0::/", {"cg/cpu.max": "150000 100000"}, 2),
    "v2-unlimited": (v2(), "0::/", {"cg/cpu.max": "max 100000"}, NONE),
    "v2-own-group": (v2(), "0::/a/b:c", {"cg/a/cpu.max": "8 1", "cg/a/b:c/cpu.max": "3 1"}, 3),
    "v2-ancestor": (v2(), "0::/a/b", {"cg/a/cpu.max": "4 1", "cg/a/b/cpu.max": "max 1"}, 4),
    "v2-sibling": (v2(), "0::/a", {"cg/b/cpu.max": "1 1"}, NONE),
    "v2-escaped": (v2(r"/a\134b", r"/c\040g"), r"0::/a\b/c", {"c g/c/cpu.max": "5 1"}, 5),
    "v2-damaged": (v2(), "0::/", {"cg/cpu.max": "100 0"}, NONE),
    "v1-host": (v1(), "5:cpuset:/x\n4:cpu,cpuacct:/a/b", quota_v1("cg/cpu,cpuacct/a", 50000), 1),
    "v1-container": (v1("/pod/1"), "4:cpu,cpuacct:/pod/1", quota_v1("cg/cpu,cpuacct", 300000), 3),
    "v1-unlimited": (v1(), "4:cpu,cpuacct:/", quota_v1("cg/cpu,cpuacct", -1), NONE),
    "v1-cpuset": (v1("/", "cpuset"), "4:cpuset:/", quota_v1("cg/cpuset", 100000), NONE),
    "hybrid": (v2(at="/cg/unified") + v1("/", "cpu"), "4:cpu:/a\n0::/b", quota_v1("cg/cpu/a", 600000), 6),
    "no-groups": ("", "", {}, NONE),
}  # fmt: skip


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("quota") / "print-quota"
    sources = ROOT / "lib" / "Runtime" / "Quota.cpp", "-xc++", "-"
    command = ["c++", "-std=c++20", f"-I{ROOT / 'include'}", *sources, "-o", path]
    subprocess.run(command, input=MAIN, text=True, check=True)
    return path


@pytest.mark.parametrize(("mounts", "groups", "files", "expected"), CASES.values(), ids=list(CASES))
def test_quota(program, tmp_path, mounts, groups, files, expected):
    for name, text in {"proc/self/mountinfo": mounts, "proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert int(subprocess.check_output([program, tmp_path])) == expected
