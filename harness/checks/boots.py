# SPDX-License-Identifier: GPL-2.0
"""Run the tests, in the guests that boots/*.toml describe."""

import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from harness import debian
from harness.checks.results import Result, Tally, Verdict, parse
from harness.errors import Error
from harness.guest.machine import Guest
from harness.options import BASES, SCENARIOS, path
from harness.project import Project
from harness.steps import JOBS, new_log

# BOOTS is for the tests of the harness itself.
FOLDER = path("BOOTS") or SCENARIOS / "boots"
BEGIN, END = "=== begin", "=== end"


@dataclass(frozen=True)
class Boot:
    name: str
    run: list[str]  # programs, with their arguments
    arch: list[str] = field(default_factory=lambda: ["x86_64", "arm64"])
    flavor: list[str] = field(default_factory=lambda: ["release", "debug"])
    base: list[str] = field(default_factory=lambda: list(BASES))
    append: str = ""
    pmu: str = ""
    cpus: int = 0
    qemu: list[str] = field(default_factory=list)
    monitor: bool = False
    parallel: bool = False  # a host thread for each CPU, on arm64
    slowdown: int = 0  # of the guest's clock
    programs: list[str] = field(default_factory=list)  # more to put in the guest's PATH
    packages: list[str] = field(default_factory=list)  # Debian's, which hold those

    def names(self) -> list[str]:
        return [command.split()[0] for command in self.run]


def load(arch: str, flavor: str, kselftests: list[str]) -> tuple[list[Boot], dict[str, str]]:
    """The boots for such a kernel, and the cases that it cannot run."""
    boots: list[Boot] = []
    cannot_run: dict[str, str] = {}
    for file in sorted(FOLDER.glob("*.toml")):
        try:
            table = tomllib.loads(file.read_text())
            boots += [Boot(**entry) for entry in table.get("boot", [])]
        except (TypeError, tomllib.TOMLDecodeError) as error:
            raise Error(f"{file}: {error}") from None
        for scope in ("any", arch, flavor):
            cannot_run |= table.get("cannot_run", {}).get(scope, {})
    named = {name for boot in boots for name in boot.names()}
    boots += [Boot(name, [name]) for name in kselftests if name not in named]
    return [boot for boot in boots if arch in boot.arch and flavor in boot.flavor], cannot_run


def _program(project: Project, name: str) -> tuple[str, Path]:
    """Where in the guest a program goes, and its file here."""
    if name == "perf-stock":
        return "usr/bin/perf-stock", project.stock_perf
    alias, _, given = name.rpartition("=")
    file = FOLDER / given
    if file.suffix == ".c":
        return f"usr/bin/{file.stem}", project.compiled(file)
    return f"usr/bin/{alias or file.name}", file


def _guest(project: Project, boot: Boot) -> Guest:
    guest = project.guest(boot.pmu, boot.append)
    guest.cpus = boot.cpus or guest.cpus
    guest.extra, guest.monitor = boot.qemu, boot.monitor
    if boot.parallel and guest.arch == "arm64":
        guest.run_cpus_in_parallel()
    if boot.slowdown:
        guest.slow_clock(boot.slowdown)
    project.add_tests(guest)
    for name in boot.names():
        if (FOLDER / name).is_file():
            guest.root.add_file(f"checks/{name}", FOLDER / name)
    for name in boot.programs:
        guest.root.add_program(*_program(project, name))
    return guest


def _run(boot: Boot, guest: Guest, timeout: int) -> tuple[list[Result], Path]:
    script = "PATH=$PATH:/perf-tests\n" + "".join(
        f"echo '{BEGIN} {n}'\n{command}\nprintf '\\n{END} %d\\n' $?\n"
        for n, command in enumerate(boot.run))
    log = new_log(f"tests {boot.name}")
    with open(log, "wb") as file:
        outcome = guest.run(script, timeout, file, boot.name)
    text = log.read_text(errors="replace")
    results = []
    for n, name in enumerate(boot.names()):
        output, _, rest = text.partition(f"{BEGIN} {n}\n")[2].partition(f"\n{END} ")
        status = re.match(r"\d+", rest)
        results += parse(name, output, int(status[0]) if status else None)
    if outcome.problem:
        results.append(Result("the guest", Verdict.FAIL, outcome.problem))
    return results, log


def run_all(project: Project, boots: list[Boot], tally: Tally) -> None:
    options = project.options
    timeout = options.timeout or (1800 if options.flavor == "debug" else 600)
    debian.require([name for boot in boots for name in boot.packages], install=True)
    guests = [_guest(project, boot) for boot in boots]
    with ThreadPoolExecutor(JOBS) as pool:
        try:
            for boot, (results, log) in zip(boots, pool.map(_run, boots, guests,
                                                            [timeout] * len(boots))):
                tally.report(boot.name, results, f" (log: {log})")
        finally:
            pool.shutdown(cancel_futures=True)


def select(project: Project, words: list[str]) -> tuple[list[Boot], Tally]:
    """With `words`, only the boots whose name or programs contain one of them."""
    listing = (project.tests / "kselftest/kselftest-list.txt").read_text()
    boots, cannot_run = load(project.options.arch, project.options.flavor,
                             re.findall(r":(\S+)", listing))
    boots = [boot for boot in boots if project.options.base in boot.base]
    if words:
        boots = [boot for boot in boots
                 if any(word in " ".join([boot.name, *boot.names()]) for word in words)]
    return boots, Tally(cannot_run)
