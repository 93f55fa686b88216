# SPDX-License-Identifier: GPL-2.0
"""Run the tests, in the guests that scenarios/boots/TOPIC.toml describe."""

import re
import tomllib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness import debian
from harness.build import sysroot
from harness.checks import runner
from harness.checks.results import Result, Tally, Verdict, parse
from harness.errors import Error
from harness.guest.machine import Guest
from harness.options import SCENARIOS, path
from harness.project import Project
from harness.steps import JOBS, say

# BOOTS is for the tests of the harness itself.
FOLDER = path("BOOTS") or SCENARIOS / "boots"
# The file whose boots belong to no topic, and so always run
ALWAYS = "base"
# In `programs`, before the path in the kernel's tree of a C file that uses libperf
LIBPERF = "libperf:"
BEGIN, END = "=== begin", "=== end"
# An emulated debug kernel is about ten times as slow, and would spend much of that on its ticks.
DEBUG_SLOWDOWN = 4


@dataclass(frozen=True)
class Boot:
    name: str
    run: list[str]  # programs, with their arguments
    topic: str = ALWAYS  # the name of its file
    others: list[str] = field(default_factory=list)  # `with`: more topics that it needs
    arch: list[str] = field(default_factory=lambda: ["x86_64", "arm64"])
    flavor: list[str] = field(default_factory=lambda: ["release", "debug"])
    debug: bool = False  # whether a debug kernel runs it without being asked by TESTS
    base: list[str] = field(default_factory=list)  # if not for all
    append: str = ""
    pmu: str = ""
    cpus: int = 0
    qemu: list[str] = field(default_factory=list)
    monitor: bool = False
    parallel: bool = False  # a host thread for each CPU, on arm64
    slowdown: int = 0  # of the guest's clock
    expected: list[str] = field(default_factory=list)  # reports of the kernel that fail nothing
    programs: list[str] = field(default_factory=list)  # more to put in the guest's PATH
    packages: list[str] = field(default_factory=list)  # Debian's, which hold those

    def names(self) -> list[str]:
        return [command.split()[0] for command in self.run]

    def lacks(self, topics: Collection[str]) -> list[str]:
        return [topic for topic in self.others if topic not in topics]

    def matches(self, words: list[str]) -> bool:
        """A word that starts with a dash leaves out what has the rest of it."""
        def has(some: list[str]) -> bool:
            return any(word in text for word in some
                       for text in (self.name, self.topic, *self.names()))

        wanted = [word for word in words if not word.startswith("-")]
        return ((not wanted or has(wanted))
                and not has([word[1:] for word in words if word.startswith("-")]))


@dataclass(frozen=True)
class Plan:
    """What one file says."""

    boots: list[Boot]
    cannot_run: dict[str, dict[str, str]]  # by "any", architecture or flavor


def _read(file: Path) -> Plan:
    try:
        table = tomllib.loads(file.read_text())
        boots = []
        for entry in table.get("boot", []):
            others = [*table.get("with", []), *entry.pop("with", [])]
            also_on = entry.pop("also_on", [])
            boot = Boot(**entry, topic=file.stem, others=others)
            boots += [boot, *(replace(boot, name=f"{boot.name}, on {pmu}", pmu=pmu, arch=["x86_64"],
                                      debug=False) for pmu in also_on)]
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise Error(f"{file}: {error}") from None
    return Plan(boots, table.get("cannot_run", {}))


def load(folder: Path = FOLDER) -> dict[str, Plan]:
    """By topic."""
    return {file.stem: _read(file) for file in sorted(folder.glob("*.toml"))}


def choose(plans: dict[str, Plan], topics: Collection[str], kselftests: list[str],
           base: str, arch: str, flavor: str, words: list[str]) -> tuple[list[Boot], Tally]:
    """The boots for such a kernel. A kselftest that no file names gets one to itself."""
    named = {name for plan in plans.values() for boot in plan.boots for name in boot.names()}
    selected = [plan for topic, plan in plans.items() if topic == ALWAYS or topic in topics]
    boots = [*(boot for plan in selected for boot in plan.boots),
             *(Boot(name, [name], debug=True) for name in kselftests if name not in named)]
    boots = [boot for boot in boots if arch in boot.arch and flavor in boot.flavor
             and base in (boot.base or [base]) and boot.matches(words)]
    if flavor == "debug" and not words:
        boots = [boot for boot in boots if boot.debug]

    if left_out := [f"'{boot.name}' ({' '.join(boot.lacks(topics))})" for boot in boots
                    if boot.lacks(topics)]:
        say(f"Left out for want of a topic: {', '.join(left_out)}")
    return ([boot for boot in boots if not boot.lacks(topics)],
            Tally({case: reason for plan in selected for scope in ("any", arch, flavor)
                   for case, reason in plan.cannot_run.get(scope, {}).items()}))


def select(project: Project, words: list[str]) -> tuple[list[Boot], Tally]:
    """With `words`, only the boots whose name, topic or programs contain one of them."""
    options = project.options
    return choose(load(), project.topics, project.kselftests(), options.base, options.arch,
                  options.flavor, words)


def _program(project: Project, name: str) -> tuple[str, Path]:
    """Where in the guest a program goes, and its file here."""
    if name == "perf-stock":
        return "usr/bin/perf-stock", project.stock_perf
    if name.startswith(LIBPERF):
        return (f"usr/bin/{Path(name).stem}",
                project.builder("patched").libperf_program(name.removeprefix(LIBPERF)))
    alias, _, given = name.rpartition("=")
    file = sysroot.of(project.options.arch) / given[1:] if given[0] == "/" else FOLDER / given
    if file.suffix == ".c":
        return f"usr/bin/{file.stem}", project.compiled(file)
    return f"usr/bin/{alias or file.name}", file


def _guest(project: Project, boot: Boot) -> Guest:
    guest = project.guest(boot.pmu, boot.append)
    guest.cpus = boot.cpus or guest.cpus
    guest.extra, guest.monitor, guest.expected = boot.qemu, boot.monitor, boot.expected
    if boot.parallel and guest.arch == "arm64":
        guest.run_cpus_in_parallel()
    if slowdown := boot.slowdown or (DEBUG_SLOWDOWN if project.options.flavor == "debug" else 0):
        guest.slow_clock(slowdown)
    project.add_tests(guest)
    for name in boot.names():
        if (FOLDER / name).is_file():
            guest.root.add_file(f"checks/{name}", FOLDER / name)
    for name in boot.programs:
        guest.root.add_program(*_program(project, name))
    return guest


def _run(boot: Boot, guest: Guest, timeout: int,
         kselftests: list[str]) -> tuple[list[Result], Path]:
    commands = [runner.command(line) if name in kselftests else line
                for name, line in zip(boot.names(), boot.run)]
    script = "PATH=$PATH:/perf-tests\n" + "".join(
        f"echo '{BEGIN} {n}'\n{command}\nprintf '\\n{END} %d\\n' $?\n"
        for n, command in enumerate(commands))
    outcome, text, log = guest.capture(script, timeout, f"tests {boot.name}")
    results = []
    for n, name in enumerate(boot.names()):
        output, _, rest = text.partition(f"{BEGIN} {n}\n")[2].partition(f"\n{END} ")
        if name in kselftests:
            results += parse(name, *runner.unwrap(output))
        else:
            status = re.match(r"\d+", rest)
            results += parse(name, output, int(status[0]) if status else None)
    if outcome.problem:
        results.append(Result("the guest", Verdict.FAIL, outcome.problem))
    return results, log


def run_all(project: Project, boots: list[Boot], tally: Tally) -> bool:
    """Print the results, and return whether they are good."""
    options = project.options
    timeout = options.timeout or (1800 if options.flavor == "debug" else 600)
    debian.require([name for boot in boots for name in boot.packages], install=True)
    guests = [_guest(project, boot) for boot in boots]
    run = partial(_run, timeout=timeout, kselftests=project.kselftests())
    with ThreadPoolExecutor(JOBS) as pool:
        try:
            for boot, (results, log) in zip(boots, pool.map(run, boots, guests)):
                tally.report(boot.name, results, f" (log: {log})")
        finally:
            pool.shutdown(cancel_futures=True)
    lines, good = tally.summary()
    print(*lines, sep="\n", flush=True)
    return good
