# SPDX-License-Identifier: GPL-2.0
"""Run the kselftest stress_test in a guest, and read what it says."""

import re
from dataclasses import astuple, dataclass
from pathlib import Path

from harness.checks.results import Verdict, parse
from harness.guest.machine import Guest
from harness.project import Project

# Hotplug, cgroup moves and the last close of a tracepoint all wait for RCU.
APPEND = "rcupdate.rcu_expedited=1"
CPUS = 3
TOTALS = re.compile(r"(\d+) ops, (\d+) hotplugs, (\d+) suspends, (\d+) injected")


@dataclass(frozen=True)
class Totals:
    ops: int = 0
    hotplugs: int = 0
    suspends: int = 0
    injected: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(a + b for a, b in zip(astuple(self), astuple(other))))

    def __str__(self) -> str:
        return (f"{self.ops:,} operations, {self.hotplugs:,} hotplug cycles, {self.suspends} "
                f"suspends, {self.injected:,} failed allocations")


@dataclass(frozen=True)
class Report:
    totals: Totals
    complaint: str  # the tester's own, if it failed
    replay: str  # the command that it gave for that
    problem: str  # anything else that went wrong
    log: Path


def new_guest(project: Project, append: str = "") -> Guest:
    guest = project.guest(append=f"{APPEND} {append}")
    guest.cpus = CPUS
    project.add_tests(guest)
    return guest


def command(mode: str, seed: int, size: Totals) -> str:
    return (f"stress_test -t {mode} seed={seed} ops={size.ops} hotplugs={size.hotplugs} "
            f"suspends={size.suspends}")


def run(guest: Guest, script: str, timeout: int, title: str) -> Report:
    """`script` runs stress_test once, and fails if that does."""
    outcome, text, log = guest.capture(script, timeout, f"stress {title}")
    totals = TOTALS.findall(text)
    complaint = re.search(r":(?:model|race):((?:episode|round) .*)", text)
    replay = re.search(r"^# (stress_test .*replay=.*)", text, re.MULTILINE)
    problem = outcome.problem
    passed = all(result.verdict == Verdict.PASS
                 for result in parse("stress_test", text, outcome.status))
    if not (problem or complaint or passed):
        problem = "\n  ".join(["it did not pass:", *text.splitlines()[-40:]])
    return Report(Totals(*map(int, totals[-1])) if totals else Totals(),
                  complaint[1] if complaint else "", replay[1] if replay else "", problem, log)
