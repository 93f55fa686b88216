# SPDX-License-Identifier: GPL-2.0
"""Run the tests on every base, architecture and flavor, stock beside patched."""

import os
from dataclasses import replace
from itertools import product

from harness import bases, debian
from harness.checks import boots
from harness.checks.contrast import Contrast
from harness.checks.results import Tally
from harness.checks.table import table
from harness.errors import Error
from harness.project import Project
from harness.steps import say


def _values(name: str, *choices: str) -> list[str]:
    """A variable that is set narrows the matrix to its value."""
    return [os.environ[name]] if os.environ.get(name) else list(choices)


def _cell(project: Project, words: list[str]) -> tuple[list[boots.Boot], Tally] | None:
    try:
        debian.require(project.packages(), install=True)
        chosen, tally = boots.select(project, words)
        boots.run_all(project, chosen, tally)
    except Error as error:
        say(f"error: {error}")
        return None
    return chosen, tally


def run(project: Project) -> bool:
    """Whether every patched kernel passed. The stock ones are there to fail."""
    words = os.environ.get("TESTS", "").split()
    kernels = _values("KERNEL", "stock", "patched")
    # Stock's debug kernels would take as long as all the rest.
    stock_debug = bool(os.environ.get("KERNEL") or os.environ.get("FLAVOR"))
    heading = ["BASE", "ARCH", "FLAVOR", *kernels]
    rows, contrast, all_good = [], Contrast(), True

    for base, arch, flavor in product(_values("BASE", *bases.every()),
                                      _values("ARCH", "x86_64", "arm64"),
                                      _values("FLAVOR", "release", "debug")):
        rows.append([base, arch, flavor])
        stock = None
        for kernel in kernels:
            if (kernel, flavor) == ("stock", "debug") and not stock_debug:
                rows[-1].append("")
                continue
            say(f"=== BASE={base} ARCH={arch} FLAVOR={flavor} KERNEL={kernel}")
            options = replace(project.variant(base, kernel).options, arch=arch, flavor=flavor)
            if flavor == "debug" and not os.environ.get("CPUS"):
                options = replace(options, cpus=2)
            cell = _cell(Project(options), words)
            lines, good = cell[1].summary() if cell else (["not built"], False)
            rows[-1].append(lines[-1])
            all_good &= good or kernel != "patched"
            if cell and kernel == "stock":
                stock = cell[1]
            elif cell and stock:
                contrast.add(base, *cell, stock)

    print(f"\n{contrast.report()}{table(heading, rows, set(range(len(heading))))}", end="")
    return all_good
