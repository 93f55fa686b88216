# SPDX-License-Identifier: GPL-2.0
"""The long randomized run on a debug kernel: each share in a guest of its own."""

from concurrent.futures import ThreadPoolExecutor

from . import stress_tester as tester
from .guest import Guest
from .project import Project
from .steps import JOBS, say
from .stress_tester import Report, Totals

# Together 1,000,000 operations, 5,000 hotplug cycles and 100 suspends. QEMU cannot suspend arm64.
SHARES = {"x86_64": [("model", Totals(200_000, 1000, 60)), ("race", Totals(400_000, 1000, 40))],
          "arm64": [("model", Totals(100_000, 1500)), ("race", Totals(300_000, 1500))]}

# kmemleak reports an object only when it is five seconds old and two scans have found it alike.
SCRIPT = """leaks=/sys/kernel/debug/kmemleak
echo scan=off > $leaks || exit
{command} || exit
sleep 6 && echo scan > $leaks && echo scan > $leaks && ! grep '' $leaks
"""


def _guest(project: Project) -> Guest:
    if project.options.arch == "x86_64":
        guest = tester.new_guest(project, "kmemleak=on PERF_TEST_SUSPEND=1")
        guest.monitor = True
    else:
        guest = tester.new_guest(project, "kmemleak=on")
        guest.machine = [word.replace("thread=single", "thread=multi") for word in guest.machine]
    return guest


def run(project: Project, seed: int, percent: int) -> list[str]:
    arch = project.options.arch
    timeout = project.options.timeout or 600 + 72 * percent
    guests = [_guest(project) for _ in SHARES[arch]]

    def run_share(n: int) -> tuple[str, Report]:
        mode, full = SHARES[arch][n]
        size = Totals(*(-(-count * percent // 100)
                        for count in (full.ops, full.hotplugs, full.suspends)))
        # The two architectures would otherwise run the same episodes.
        command = tester.command(mode, 2 * seed + (arch == "arm64"), size)
        say(f"{arch}: {command}")
        return command, tester.run(guests[n], SCRIPT.format(command=command), timeout,
                                   f"{arch} {mode}")

    failures, totals = [], Totals()
    # An arm64 guest has a thread for each CPU, and should have the host's cores to itself.
    with ThreadPoolExecutor(JOBS if arch == "x86_64" else 1) as pool:
        for command, report in pool.map(run_share, range(len(guests))):
            print(f"{arch} {command.split()[2]}: {report.totals} (log: {report.log})", flush=True)
            totals += report.totals
            if report.complaint or report.problem:
                failures.append("\n  ".join(filter(None, (command, report.complaint,
                                                          report.replay, report.problem))))
    print(f"{arch} in all: {totals}{'' if failures else '; no report and no leak'}", flush=True)
    return failures
