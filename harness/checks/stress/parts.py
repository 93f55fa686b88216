# SPDX-License-Identifier: GPL-2.0
"""make stress: choose the parts, run them, and fail if one of them did. See docs/stress.md."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from harness import debian
from harness.checks.stress import perf_test, randomized, reverts, scenes
from harness.errors import Error
from harness.options import SCENARIOS, SERIES_BASE, number, some_of
from harness.project import Project
from harness.steps import say

LONG = SCENARIOS / "long"


def _variant(project: Project, arch: str, flavor: str) -> Project:
    variant = Project(replace(project.options, arch=arch, flavor=flavor))
    debian.require(variant.packages(), install=True)
    return variant


def _long_scripts(project: Project) -> list[str]:
    failures = []
    for script in sorted(LONG.glob("*.sh")):
        say(f"Running {script.name}")
        guest = project.guest()
        for source in LONG.glob("*.c"):
            guest.root.add_program(f"files/{source.stem}", project.compiled(source))
        guest.root.add_file(f"files/{script.name}", script)
        outcome = guest.run(script.name, project.options.timeout or 3600, title=script.stem)
        if outcome.problem or outcome.status:
            failures.append(f"{script.name}: {outcome.problem or f'status {outcome.status}'}")
    return failures


def run(project: Project) -> None:
    if project.options.kernel != "patched":
        raise Error("make stress tests the series: it needs KERNEL=patched")
    seed, percent = number("SEED", 10**9) or 1, number("SIZE", 100_000) or 100
    random = partial(randomized.run, seed=seed, percent=percent)

    # The kernel that each part needs, and what runs it and returns its failures
    parts: dict[str, tuple[str, str, Callable[[Project], list[str]]]] = {
        "x86_64": ("x86_64", "debug", random),
        "arm64": ("arm64", "debug", random),
        "long": ("x86_64", "release", _long_scripts),
        "perf-test": ("x86_64", "release", perf_test.run),
        "stock": ("x86_64", "release", partial(scenes.run, seed=seed, percent=percent)),
        "reverts": ("x86_64", "release", partial(reverts.run, seed=seed))}
    if project.options.base != SERIES_BASE:
        parts = {"stock": parts["stock"]}
    chosen = some_of("PARTS", list(parts)) or [name for name in parts if name != "reverts"]

    failures = []
    for name in chosen:
        arch, flavor, part = parts[name]
        failures += [f"{name}: {failure}" for failure in part(_variant(project, arch, flavor))]
    if failures:
        raise Error("the stress test failed:\n" + "\n".join(failures))
    print(f"Passed: {', '.join(chosen)}")
