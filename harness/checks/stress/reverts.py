# SPDX-License-Identifier: GPL-2.0
"""Show that the testers can fail: take out one fix at a time, and expect them to notice."""

import os
import re
from dataclasses import replace
from pathlib import Path

from harness.build.variant import with_diff
from harness.checks.stress import scenes, tester
from harness.checks.stress.tester import Totals
from harness.errors import Error
from harness.project import Project
from harness.source.git import Source
from harness.steps import say

# The subject of each fix, and the mode that is to catch its absence. They change no header.
FIXES = {
    "Activate a CPU context whatever its first event's cgroup": "model",
    "Finish a cgroup switch on a PMU that loses its cgroup events": "model"}
MODES = ("model", "race")
# The most that it may take
PATIENCE = Totals(1_000_000, 100)
# A fix that is part of a larger patch, or that later ones build on, cannot be reverted. Each diff
# here puts its fault back, and its "Caught by:" line names a mode or a kind of scene.
FAULTS = Path(__file__).with_name("faults")


def _without(source: Source, head: str, subject: str) -> Source:
    """`source`, less the change of one commit below `head`."""
    commits = dict(line.split(" ", 1)[::-1]
                   for line in source.git("log", "--format=%H %s", f"base..{head}").splitlines())
    if not (fix := commits.get(f"perf/core: {subject}")):
        raise Error(f"the series has no fix called '{subject}'")
    return with_diff(source, source.git.raw("show", "--format=", fix),
                     f"the revert of '{subject}'", reverse=True)


def kind_of(fault: Path) -> str:
    kinds = [*scenes.KINDS, *MODES]
    line = re.search(r"^Caught by: (\w+)$", fault.read_text(), re.MULTILINE)
    if not line or line[1] not in kinds:
        raise Error(f"{fault} needs a line 'Caught by: ' with one of: {', '.join(kinds)}")
    return line[1]


def faulty_sources(project: Project) -> dict[str, tuple[str, Source]]:
    """By its name, what is to catch each fault that TESTS chooses, and the source that has it."""
    source, words = project.patched, os.environ.get("TESTS", "").split()
    head = "HEAD" if source.git == project.work_tree.git else source.revision
    faults = {fault.stem: (kind_of(fault), with_diff(source, fault.read_text(), str(fault)))
              for fault in sorted(FAULTS.glob("*.diff"))}
    faults |= {subject: (mode, _without(source, head, subject)) for subject, mode in FIXES.items()}
    faults = {name: fault for name, fault in faults.items()
              if not words or any(word in name for word in words)}
    if not faults:
        raise Error(f"TESTS={' '.join(words)} is in the name of no fault")
    return faults


def _scenes_catch(script: scenes.Script, name: str, kernel: Path) -> list[str]:
    """A fault is caught if it makes a scene worse than on stock."""
    faulty = script.play(kernel, name)
    # A kernel that does not boot shows nothing.
    if not faulty.scenes or not (found := scenes.worse(script.stock, faulty)):
        return [f"with '{name}': {faulty.problem or 'nothing was noticed'}"]
    print(f"{name}\n  caught {len(found)} times, first in {found[0]}", flush=True)
    return []


def _tester_catches(project: Project, command: str, name: str, kernel: Path) -> list[str]:
    """A fault is caught if the tester fails, by a sequence that passes without it."""
    timeout = project.options.timeout or 1800
    guest = tester.new_guest(project)
    guest.kernel = kernel
    report = tester.run(guest, command, timeout, "revert")
    if not report.complaint:
        return [f"with '{name}': {report.problem or 'nothing was noticed'}"]
    print(f"{name}\n  caught after {report.totals.ops:,} operations: {report.complaint}",
          flush=True)
    if report.replay:
        print(f"  {report.replay}", flush=True)
        control = tester.run(tester.new_guest(project), report.replay, timeout, "control")
        if control.complaint or control.problem:
            return [f"the sequence for '{name}' fails without that fault too: "
                    f"{control.complaint or control.problem}"]
    return []


def run(project: Project, seed: int) -> list[str]:
    faults = faulty_sources(project)
    scripts = {kind: scenes.Script(project, kind, seed)
               for kind, _ in faults.values() if kind not in MODES}
    failures = [f"with no fault: {found}" for script in scripts.values()
                for found in scenes.worse(script.stock, script.play(project.kernel, "control"))]

    for name, (kind, source) in faults.items():
        say(f"With the fault '{name}'")
        kernel = replace(project.builder("patched"), source=source).kernel("release")
        if kind in MODES:
            failures += _tester_catches(project, tester.command(kind, seed, PATIENCE), name, kernel)
        else:
            failures += _scenes_catch(scripts[kind], name, kernel)
    return failures
