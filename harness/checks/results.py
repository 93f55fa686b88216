# SPDX-License-Identifier: GPL-2.0
"""Read test programs' output, and add up the results of several boots."""

import re
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatchcase

from harness.checks.runner import SKIPPED

TAP_PLAN = re.compile(r"^1\.\.(\d+)(?: # SKIP (.*))?$", re.MULTILINE)
TAP_RESULT = re.compile(r"(not )?ok \d+ (.*?)(?: # (SKIP|XFAIL) ?(.*))?")


class Verdict(Enum):
    PASS = "passed"
    FAIL = "failed"
    SKIP = "skipped"


@dataclass(frozen=True)
class Result:
    name: str
    verdict: Verdict
    detail: str = ""


def parse(program: str, text: str, status: int | None) -> list[Result]:
    """A kselftest gives a result a case, a script only its status. None means it never ended."""
    plan = TAP_PLAN.search(text)
    if program.endswith(".sh") and not plan:
        # perf's shell tests skip with status 2.
        verdict = {0: Verdict.PASS, 2: Verdict.SKIP}.get(1 if status is None else status)
        return [Result(program, verdict or Verdict.FAIL, text)]
    if plan and plan[2]:
        return [Result(program, Verdict.SKIP, plan[2])]

    results: list[Result] = []
    since: list[str] = []
    for line in text.splitlines():
        if case := TAP_RESULT.fullmatch(line):
            verdict = Verdict.FAIL if case[1] else Verdict.SKIP if case[3] else Verdict.PASS
            results.append(Result(f"{program}:{case[2]}", verdict, case[4] or "\n".join(since)))
            since = []
        elif not TAP_PLAN.fullmatch(line):
            since.append(line)

    if status is None:
        trouble = "did not end"
    elif not results:
        trouble = f"ran no test (status {status})"
    elif not plan or int(plan[1]) != len(results):
        trouble = f"gave {len(results)} results, not what it planned (status {status})"
    elif status == SKIPPED and all(result.verdict == Verdict.SKIP for result in results):
        return results
    elif status and all(result.verdict != Verdict.FAIL for result in results):
        trouble = f"ended with status {status}"
    else:
        return results
    return [*results, Result(program, Verdict.FAIL, "\n".join([*since, trouble]))]


@dataclass
class Tally:
    """A skip fails the run, unless another boot ran that case or no such guest can."""

    cannot_run: dict[str, str]  # pattern of case names: reason
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    ran: set[str] = field(default_factory=set)
    skips: dict[str, str] = field(default_factory=dict)
    by_boot: dict[str, list[Result]] = field(default_factory=dict)

    def add(self, boot: str, result: Result) -> None:
        self.by_boot.setdefault(boot, []).append(result)
        if result.verdict == Verdict.SKIP:
            self.skips[result.name] = result.detail.strip()
            return
        self.ran.add(result.name)
        if result.verdict == Verdict.PASS:
            self.passed += 1
        else:
            self.failures.append(f"{result.name} [{boot}]")

    def report(self, boot: str, results: list[Result], note: str = "") -> None:
        """Add a boot's results, and print a line for the boot and the detail of each failure."""
        counts = ", ".join(f"{verdict.value} {count}" for verdict in Verdict
                           if (count := sum(result.verdict == verdict for result in results)))
        print(f"{boot}: {counts}{note}", flush=True)
        for result in results:
            self.add(boot, result)
            if result.verdict == Verdict.FAIL:
                print(f"  not ok {result.name}", *result.detail.splitlines()[-45:], sep="\n    ",
                      flush=True)

    def summary(self) -> tuple[list[str], bool]:
        """The closing lines, and whether the run is good."""
        lines = []
        failures = list(self.failures)
        for name, why in self.skips.items():
            if name in self.ran:
                continue
            reasons = [reason for pattern, reason in self.cannot_run.items()
                       if fnmatchcase(name, pattern)]
            if reasons:
                lines.append(f"SKIP {name}: {reasons[0]}")
            else:
                failures.append(f"{name} skipped, though this guest should run it: {why}")
        total = f"{self.passed} passed, {len(failures)} failed, {len(lines)} skipped"
        return ([*lines, *(f"FAIL {failure}" for failure in failures), total],
                self.passed > 0 and not failures)
