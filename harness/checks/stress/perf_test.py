# SPDX-License-Identifier: GPL-2.0
"""Run the base's `perf test` on the stock kernel and perf, and on ours, and compare."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import cache, debian
from harness.guest.machine import Guest, Outcome
from harness.project import Project
from harness.source.git import Source
from harness.steps import JOBS, output, say

TESTS = "tools/perf/tests"
# From the best to the worst
VERDICTS = ("Ok", "Skip", "FAILED")
RESULT = re.compile(rf"^ *\d+(\.\d+)?: (.*?) *:(?: ({'|'.join(VERDICTS)}).*)?$", re.MULTILINE)
TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\r")
# It polls 1,000 times, without waiting, for a child that may need its turn on another emulated
# CPU. So it fails about one run in eight, on the stock kernel too.
RACY = "Number of exit events of a simple workload"
# Mainline gives a user-only sample the address 0 if its PMI skids into the kernel, and this test
# fails on that. Without a PMU it samples a clock, which has no skid.
FAILS_ON_SKID = "Object code reading"
NO_PMU = "initcall_blacklist=init_hw_perf_events"
# The tests need more of these than busybox has, and busybox's shell would prefer its own.
PROGRAMS = ("dash", "date", "dd", "diff", "find", "getconf", "grep", "mawk", "mktemp", "nm",
            "objdump", "python3", "readelf", "sed", "sleep", "stat", "true")
PACKAGES = ["binutils", "mawk", "python3"]
PERF_TEST = " && ".join((
    "cd /usr/bin && ln -s mawk awk && ln -s python3 python && ln -sf /usr/bin/dash /bin/sh",
    # perf looks for its tests' files, and for itself, below the current directory.
    "cd /base && ln -s /usr/bin/perf",
    # The daemon needs inotify, which guests lack, and its test takes minutes to give up.
    "rm tests/shell/daemon.sh",
    # Hiding zeros needs an event that `true` never has. Context switches are that only by chance.
    "sed -i '/^test_hide_zero.*{/,/^}/s/context-switches/alignment-faults/g' tests/shell/stat.sh",
    # Of the two reports that the test of `inject --aslr` compares, only one names vDSO symbols.
    "sed -i 's/0x.0-9a-f.{8,}|0000/vdso|&/' tests/shell/*.sh",
    # This case samples calls, which the emulated PMU does not count, and would fail the rest.
    "sed -i '/^test_register_capture$/d' tests/shell/record.sh",
    "perf test --sequential"))


def _test_files(stock: Source) -> Path:
    def fill(into: Path) -> None:
        stock.git("archive", "-o", into / "tar", f"{stock.revision}:{TESTS}")
        output(["tar", "-xf", "tar"], into)
        (into / "tar").unlink()

    return cache.artifact("base-perf-tests", cache.key(stock.ids(TESTS)), fill)


def _guest(project: Project, kernel: str) -> Guest:
    guest = project.variant(project.options.base, kernel).guest()
    guest.cpus = 2
    guest.root.add_folder("base/tests", _test_files(project.stock))
    for name in PROGRAMS:
        guest.root.add_program(f"usr/bin/{name}", Path("/usr/bin", name))
    library = Path("/usr/lib", Path("/usr/bin/python3").resolve().name)
    for file in library.rglob("*"):
        if file.suffix in (".py", ".pyc", ".so"):
            guest.root.add_file(str(file.relative_to("/")), file)
    return guest


def verdicts(text: str) -> dict[str, str]:
    """By name, since a test's number depends on those before it."""
    found, suite = {}, ""
    for part, name, verdict in RESULT.findall(TERMINAL_CODES.sub("", text)):
        suite = suite if part else name
        if verdict:
            found[f"{suite}: {name}" if part else name] = verdict
    return found


def worse(stock: dict[str, str], patched: dict[str, str]) -> list[str]:
    return [f"'{name}' is {verdict} on stock, and {patched.get(name, 'missing')} patched"
            for name, verdict in stock.items() if name != RACY
            if name not in patched or VERDICTS.index(patched[name]) > VERDICTS.index(verdict)]


def problems(kernel: str, *outcomes: Outcome) -> list[str]:
    """Stock only has to reach the end: its log may show the very crashes that the series cures."""
    return [outcome.problem for outcome in outcomes
            if outcome.problem and (kernel != "stock" or outcome.status is None)]


def run(project: Project) -> list[str]:
    debian.require(PACKAGES, install=True)
    guests = {kernel: _guest(project, kernel) for kernel in ("stock", "patched")}

    def run_one(kernel: str, guest: Guest) -> tuple[dict[str, str], list[str]]:
        say(f"Running perf test, {kernel}")
        timeout = project.options.timeout or 3600
        outcome, text, log = guest.capture(PERF_TEST, timeout, f"perf test {kernel}")
        say(f"  {kernel} has ended (log: {log})")
        guest.append += f" {NO_PMU}"
        on_a_clock, more, _ = guest.capture(f"{PERF_TEST} '{FAILS_ON_SKID}'", timeout,
                                            f"perf test {kernel} without a PMU")
        return verdicts(text) | verdicts(more), problems(kernel, outcome, on_a_clock)

    with ThreadPoolExecutor(JOBS) as pool:
        (stock, of_stock), (patched, of_ours) = pool.map(run_one, guests, guests.values())

    for kernel, results in (("stock", stock), ("patched", patched)):
        counts = Counter(results[name] for name in stock if name in results)
        print(f"perf test, {kernel}: " + ", ".join(f"{counts[v]} {v}" for v in VERDICTS))
    for name, verdict in stock.items():
        if patched.get(name) != verdict:
            print(f"  {name}: {verdict} on stock, {patched.get(name, 'missing')} patched")
    if not stock:
        return ["the stock run gave no result", *of_stock]
    return [*worse(stock, patched), *of_stock, *of_ours]
