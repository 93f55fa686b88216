# SPDX-License-Identifier: GPL-2.0
"""Run the tests on every base, architecture and flavor, stock beside patched."""

import os
from dataclasses import replace
from itertools import product

from harness import debian
from harness.checks import boots
from harness.errors import Error
from harness.options import BASES
from harness.project import Project
from harness.steps import say


def _values(name: str, *choices: str) -> list[str]:
    """A variable that is set narrows the matrix to its value."""
    return [os.environ[name]] if os.environ.get(name) else list(choices)


def _cell(project: Project, words: list[str]) -> tuple[str, bool]:
    try:
        debian.require(project.packages(), install=True)
        chosen, tally = boots.select(project, words)
        boots.run_all(project, chosen, tally)
    except Error as error:
        say(f"error: {error}")
        return "not built", False
    lines, good = tally.summary()
    print(*lines, sep="\n", flush=True)
    return lines[-1], good


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def run(project: Project) -> bool:
    """Whether every patched kernel passed. The stock ones are there to fail."""
    words = os.environ.get("TESTS", "").split()
    kernels = _values("KERNEL", "stock", "patched")
    rows, all_good = [["BASE", "ARCH", "FLAVOR", *kernels]], True

    for base, arch, flavor in product(_values("BASE", *BASES), _values("ARCH", "x86_64", "arm64"),
                                      _values("FLAVOR", "release", "debug")):
        rows.append([base, arch, flavor])
        for kernel in kernels:
            say(f"=== BASE={base} ARCH={arch} FLAVOR={flavor} KERNEL={kernel}")
            options = replace(project.variant(base, kernel).options, arch=arch, flavor=flavor)
            if flavor == "debug" and not os.environ.get("CPUS"):
                options = replace(options, cpus=2)
            text, good = _cell(Project(options), words)
            rows[-1].append(text)
            all_good &= good or kernel == "stock"

    print(f"\n{table(rows)}", end="")
    return all_good
