# SPDX-License-Identifier: GPL-2.0
"""Show that the testers can fail: take out one fix at a time, and expect them to notice."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from . import cache
from . import stress_scenes as scenes
from . import stress_tester as tester
from .errors import Error
from .git import Git, Source
from .options import HARNESS
from .project import Project
from .steps import say
from .stress_tester import Totals

# The subject of each fix, and the mode that is to catch its absence. They change no header.
FIXES = {
    "Activate a CPU context whatever its first event's cgroup": "model",
    "Finish a cgroup switch on a PMU that loses its cgroup events": "model",
    "Leave children's times out of a per-thread sample": "model",
    "Start a sibling that joins a group of another software PMU": "model",
    "Let inherit_stat swap an event's totals with its own copy": "race"}
# The most that it may take
PATIENCE = Totals(1_000_000, 100)
# A fix that is part of a larger patch cannot be reverted. Each diff here puts its fault back, and
# its "Scenes:" line names the kind of scene that is to catch it.
FAULTS = HARNESS / "faults"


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
    line = re.search(r"^Scenes: (\w+)$", fault.read_text(), re.MULTILINE)
    if not line or line[1] not in scenes.KINDS:
        raise Error(f"{fault} needs a line 'Scenes: ' with one of: {', '.join(scenes.KINDS)}")
    return line[1]


def _kernel(project: Project, source: Source) -> Path:
    return replace(project.builder("patched"), source=source).kernel("release")


def _put_faults_back(project: Project, seed: int) -> list[str]:
    """A fault is caught if it makes a scene worse than on stock, and none is without it."""
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        faults = {fault.stem: (kind_of(fault), _with(project.patched, fault, Path(scratch)))
                  for fault in sorted(FAULTS.glob("*.diff"))}
    failures = [] if faults else [f"{FAULTS} holds no fault"]

    scripts = {kind: scenes.Script(project, kind, seed) for kind, _ in faults.values()}
    for script in scripts.values():
        control = script.play(project.kernel, "control")
        failures += [f"with no fault: {found}" for found in scenes.worse(script.stock, control)]

    for name, (kind, source) in faults.items():
        say(f"With the fault '{name}'")
        faulty = scripts[kind].play(_kernel(project, source), name)
        # A kernel that does not boot shows nothing.
        if faulty.scenes and (found := scenes.worse(scripts[kind].stock, faulty)):
            print(f"{name}\n  caught {len(found)} times, first in {found[0]}", flush=True)
        else:
            failures.append(f"with '{name}': {faulty.problem or 'nothing was noticed'}")
    return failures


def _revert_fixes(project: Project, seed: int) -> list[str]:
    source, timeout = project.patched, project.options.timeout or 1800
    head = "HEAD" if source.git == project.work_tree.git else source.revision
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        sources = {subject: _without(source, head, subject, Path(scratch)) for subject in FIXES}

    failures = []
    for subject, mode in FIXES.items():
        say(f"Without '{subject}'")
        guest = tester.new_guest(project)
        guest.kernel = _kernel(project, sources[subject])
        report = tester.run(guest, tester.command(mode, seed, PATIENCE), timeout, "revert")
        if not report.complaint:
            failures.append(f"without '{subject}': {report.problem or 'nothing was noticed'}")
            continue
        print(f"{subject}\n  caught after {report.totals.ops:,} operations: {report.complaint}",
              flush=True)
        if report.replay:
            print(f"  {report.replay}", flush=True)
            control = tester.run(tester.new_guest(project), report.replay, timeout, "control")
            if control.complaint or control.problem:
                failures.append(f"the sequence for '{subject}' fails with that fix too: "
                                f"{control.complaint or control.problem}")
    return failures


def run(project: Project, seed: int) -> list[str]:
    return _put_faults_back(project, seed) + _revert_fixes(project, seed)
