# SPDX-License-Identifier: GPL-2.0
"""A pahole that is new enough for a base: the machine's own, or one built from Debian's source."""

import re
import shutil
from functools import cache as once
from functools import partial
from pathlib import Path

from harness import cache, debian
from harness.bases import Base
from harness.steps import JOBS, Step, output

PACKAGES = ["cmake", "dpkg-dev"]


def _build(suite: str, into: Path) -> None:
    source, objects = into / "src", into / "obj"
    debian.source("dwarves", source, suite)
    with Step("Building pahole") as step:
        step.run(["cmake", "-S", source, "-B", objects, "-DCMAKE_BUILD_TYPE=Release",
                  "-DBUILD_SHARED_LIBS=OFF"])
        step.run(["make", f"-j{JOBS}", "-C", objects, "pahole"])
    shutil.copy(objects / "pahole", into)
    for folder in (source, objects):
        shutil.rmtree(folder)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


@once
def command(base: Base) -> str:
    installed = output(["pahole", "--version"]) if shutil.which("pahole") else ""
    if not base.pahole or _numbers(installed) >= _numbers(base.pahole):
        return "pahole"
    key = cache.key(debian.version("pahole", base.pahole_suite))
    return str(cache.artifact("pahole", key, partial(_build, base.pahole_suite)) / "pahole")
