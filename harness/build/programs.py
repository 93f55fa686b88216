# SPDX-License-Identifier: GPL-2.0
"""The programs of one C file that guests run."""

from pathlib import Path

from harness import cache
from harness.build.kbuild import CROSS
from harness.options import REPO
from harness.steps import output


def compiled(source: Path, arch: str, flags: tuple[str, ...] = ("-O2", "-static")) -> Path:
    """`source` may include the headers beside it, and ours of include/uapi."""
    command = [f"{CROSS[arch]}gcc", "-Wall", *flags]
    headers = sorted([*source.parent.glob("*.h"), *REPO.glob("include/uapi/**/*.h")])

    def fill(into: Path) -> None:
        output([*command, "-o", into / "program", source])

    key = cache.key(*command, source, *headers)
    return cache.artifact("program", key, fill, cache.KEEP_MANY) / "program"
