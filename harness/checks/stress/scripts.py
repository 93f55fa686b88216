# SPDX-License-Identifier: GPL-2.0
"""The parts that are a script in one guest, with the C programs of its folder."""

from pathlib import Path

from harness.options import SCENARIOS, number
from harness.project import Project
from harness.steps import say


def _run(project: Project, script: Path, arguments: str = "", cpus: int = 0) -> list[str]:
    say(f"Running {script.name}")
    guest = project.guest()
    guest.cpus = cpus or guest.cpus
    for source in script.parent.glob("*.c"):
        guest.root.add_file(f"files/{source.stem}", project.compiled(source))
    guest.root.add_file(f"files/{script.name}", script)
    outcome = guest.run(f"{script.name} {arguments}", project.options.timeout or 3600,
                        title=script.stem)
    if outcome.problem or outcome.status:
        return [f"{script.name}: {outcome.problem or f'status {outcome.status}'}"]
    return []


def long(project: Project) -> list[str]:
    return [failure for script in sorted(SCENARIOS.glob("long/*.sh"))
            for failure in _run(project, script)]


def scaling(project: Project) -> list[str]:
    """How far perf stat's scaled counts for a cgroup are from the truth."""
    millions = number("MILLIONS", 1_000_000) or 20_000
    return _run(project, SCENARIOS / "scaling/scaled-counts.sh", str(millions), cpus=2)
