# SPDX-License-Identifier: GPL-2.0
"""A pahole that is new enough for a base: the machine's own, or one built from Debian's source."""

import re
import shutil
from pathlib import Path

from harness import cache, debian
from harness.steps import JOBS, Step, output

# What a base needs to make its BTF, where Debian 12's 1.24 will not do.
OLDEST = {"7.3": (1, 26)}
SUITE = "trixie"
PACKAGES = ["cmake", "dpkg-dev"]


def _build(into: Path) -> None:
    source, objects = into / "src", into / "obj"
    debian.source("dwarves", source, SUITE)
    with Step("Building pahole") as step:
        step.run(["cmake", "-S", source, "-B", objects, "-DCMAKE_BUILD_TYPE=Release",
                  "-DBUILD_SHARED_LIBS=OFF"])
        step.run(["make", f"-j{JOBS}", "-C", objects, "pahole"])
    shutil.copy(objects / "pahole", into)
    for folder in (source, objects):
        shutil.rmtree(folder)


def _installed() -> tuple[int, ...]:
    shown = output(["pahole", "--version"]) if shutil.which("pahole") else ""
    return tuple(map(int, re.findall(r"\d+", shown)))


def command(base: str) -> str:
    if base not in OLDEST or _installed() >= OLDEST[base]:
        return "pahole"
    return str(cache.artifact("pahole", cache.key(debian.version("pahole", SUITE)), _build)
               / "pahole")
