# SPDX-License-Identifier: GPL-2.0
"""Show that the testers can fail: take out one fix at a time, and expect them to notice."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import cache
from harness.checks.stress import scenes, tester
from harness.checks.stress.tester import Totals
from harness.errors import Error
from harness.options import HARNESS
from harness.project import Project
from harness.source.git import Git, Source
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
FAULTS = HARNESS / "checks/stress/faults"


def _without(source: Source, head: str, subject: str, scratch: Path) -> Source:
    """`source`, less the change of one commit below `head`."""
    git = Git(source.git.folder, scratch / "index")
    commits = dict(line.split(" ", 1)[::-1]
                   for line in git("log", "--format=%H %s", f"base..{head}").splitlines())
    if not (fix := commits.get(f"perf/core: {subject}")):
        raise Error(f"the series has no fix called '{subject}'")

    git("read-tree", source.revision)
    done = git.attempt("apply", "--cached", "--reverse", "-C1", stdin=git.raw("show", fix))
    if done.returncode:
        raise Error(f"'{subject}' cannot be reverted alone:\n{done.stderr}")
    return replace(source, revision=git("write-tree"))


def _with(source: Source, fault: Path, scratch: Path) -> Source:
    git = Git(source.git.folder, scratch / "index")
    git("read-tree", source.revision)
    done = git.attempt("apply", "--cached", "-C1", stdin=fault.read_text())
    if done.returncode:
        raise Error(f"{fault} no longer applies to the series:\n{done.stderr}")
    return replace(source, revision=git("write-tree"))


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
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        faults = {fault.stem: (kind_of(fault), _with(source, fault, Path(scratch)))
                  for fault in sorted(FAULTS.glob("*.diff"))}
        faults |= {subject: (mode, _without(source, head, subject, Path(scratch)))
                   for subject, mode in FIXES.items()}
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
