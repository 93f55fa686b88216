# SPDX-License-Identifier: GPL-2.0
"""Show that the tester can fail: revert one fix at a time, and expect it to notice."""

import tempfile
from dataclasses import replace
from pathlib import Path

from . import cache
from . import stress_tester as tester
from .errors import Error
from .git import Git, Source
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


def run(project: Project, seed: int) -> list[str]:
    source, timeout = project.patched, project.options.timeout or 1800
    head = "HEAD" if source.git == project.work_tree.git else source.revision
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        sources = {subject: _without(source, head, subject, Path(scratch)) for subject in FIXES}

    failures = []
    for subject, mode in FIXES.items():
        say(f"Without '{subject}'")
        guest = tester.new_guest(project)
        guest.kernel = replace(project.builder("patched"),
                               source=sources[subject]).kernel("release")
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
