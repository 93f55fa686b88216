# SPDX-License-Identifier: GPL-2.0
"""The long randomized run on a debug kernel: each share in a guest of its own."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.checks.stress import tester
from harness.checks.stress.tester import Report, Totals
from harness.guest.machine import Guest
from harness.project import Project
from harness.steps import say


@dataclass(frozen=True)
class Share:
    mode: str
    size: Totals
    kmemleak: bool = False  # which makes every allocation several times as slow

    @property
    def slowdown(self) -> int:
        """Of the guest's clock. The firmware spins for seconds of it at each resume."""
        return 5 if self.size.suspends else 20


# Together 1,000,000 operations, 5,000 hotplug cycles and 100 suspends. QEMU cannot suspend arm64.
SHARES = {"x86_64": [Share("model", Totals(55_000, 450)),
                     Share("race", Totals(435_000, 950)),
                     Share("model", Totals(5_000, 50, 50)),
                     Share("race", Totals(5_000, 20, 47)),
                     Share("race", Totals(20_000, 30, 3), kmemleak=True)],
          "arm64": [Share("model", Totals(60_000, 1500)),
                    Share("race", Totals(400_000, 1970)),
                    Share("race", Totals(20_000, 30), kmemleak=True)]}

# kmemleak reports an object only when it is five seconds old and two scans have found it alike.
WITH_KMEMLEAK = """leaks=/sys/kernel/debug/kmemleak
echo scan=off > $leaks && {command} &&
sleep 6 && echo scan > $leaks && echo scan > $leaks && ! grep '' $leaks
"""


def _guest(project: Project, share: Share) -> Guest:
    # Each hotplug would print notices to the emulated serial port. Warnings still get there.
    guest = tester.new_guest(project, "loglevel=5" + " kmemleak=on" * share.kmemleak)
    if project.options.arch == "x86_64":
        guest.append += " PERF_TEST_SUSPEND=1"
        guest.monitor = True
    elif share.mode == "model":
        # QEMU 7.2's Arm PMU zeroes its counters if its timer fires during a return from an
        # exception. With this, timers run between instructions.
        guest.extra = ["-icount", "shift=0,sleep=off"]
    else:
        guest.run_cpus_in_parallel()
    guest.slow_clock(share.slowdown)
    return guest


def run(project: Project, seed: int, percent: int) -> list[str]:
    arch, shares = project.options.arch, SHARES[project.options.arch]
    timeout = project.options.timeout or 1200 + 72 * percent
    guests = [_guest(project, share) for share in shares]

    def run_share(n: int) -> tuple[str, Report]:
        share = shares[n]
        size = Totals(*(-(-count * percent // 100)
                        for count in (share.size.ops, share.size.hotplugs, share.size.suspends)))
        # No two guests of a run, or of runs with different seeds, do the same.
        command = tester.command(share.mode, 10 * seed + 5 * (arch == "arm64") + n, size)
        say(f"{arch}: {command}")
        script = WITH_KMEMLEAK.format(command=command) if share.kmemleak else command
        return command, tester.run(guests[n], script, timeout, f"{arch} {n}")

    failures, totals = [], Totals()
    # All at once, since a guest with a slow clock spends much of its time waiting.
    with ThreadPoolExecutor(len(shares)) as pool:
        for share, (command, report) in zip(shares, pool.map(run_share, range(len(shares)))):
            print(f"{arch}, {share.mode}{' with kmemleak' * share.kmemleak}: {report.totals} "
                  f"(log: {report.log})", flush=True)
            totals += report.totals
            if report.complaint or report.problem:
                failures.append("\n  ".join(filter(None, (command, report.complaint,
                                                          report.replay, report.problem))))
    print(f"{arch} in all: {totals}{'' if failures else '; no report and no leak'}", flush=True)
    return failures
