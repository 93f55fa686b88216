# SPDX-License-Identifier: GPL-2.0
"""Run commands: short ones for their output, long ones with progress and a log."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType

from harness import cache
from harness.errors import Error

Command = Sequence[str | Path]
Env = Mapping[str, str] | None

JOBS = len(os.sched_getaffinity(0))
PROGRESS_SECONDS = 30

# Our own make's state and variables, which kbuild would take for its own,
# and a caller's repository, which git would.
NOT_INHERITED = re.compile(r"MAKE(FLAGS|LEVEL|OVERRIDES)|MFLAGS|ARCH|OUT|CROSS_COMPILE|KBUILD_.*"
                           r"|GIT_(DIR|WORK_TREE|INDEX_FILE)")


def say(text: str) -> None:
    """In one write, so that the lines of two threads do not run together."""
    print(f"{text}\n", end="", file=sys.stderr, flush=True)


def environment(extra: Env = None) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not NOT_INHERITED.fullmatch(k)}
    return {**inherited, "LC_ALL": "C", **(extra or {})}


def run(command: Command, cwd: Path | None = None, env: Env = None,
        stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Run a short command; the caller looks at its status."""
    try:
        return subprocess.run(command, cwd=cwd, env=environment(env), input=stdin,
                              capture_output=True, encoding="utf-8", errors="surrogateescape")
    except FileNotFoundError as error:
        raise Error(f"{error.filename} is missing") from None


def output(command: Command, cwd: Path | None = None, env: Env = None, stdin: str = "") -> str:
    """Run a short command that must succeed, and return what it printed."""
    done = run(command, cwd, env, stdin)
    if done.returncode:
        raise Error(f"{shlex.join(map(str, command))} failed:\n{done.stderr or done.stdout}")
    return done.stdout


def new_log(title: str) -> Path:
    name = re.sub(r"[^\w.]+", "-", title.lower()).strip("-")
    return cache.part("logs") / f"{time.strftime('%m%d-%H%M%S')}-{os.getpid()}-{name}.log"


class Step:
    """A long piece of work: `with Step("Building x") as step: step.run([...])`."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.log = new_log(title)
        self.start = time.monotonic()

    def __enter__(self) -> "Step":
        say(f"{self.title} (log: {self.log})")
        self.log.touch()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 trace: TracebackType | None) -> None:
        if kind is None:
            say(f"  done in {self.elapsed()}")

    def elapsed(self) -> str:
        return "%d:%02d" % divmod(time.monotonic() - self.start, 60)

    def lines(self) -> list[str]:
        return self.log.read_text(errors="replace").splitlines()

    def run(self, command: Command, cwd: Path | None = None, env: Env = None) -> None:
        with open(self.log, "a") as log:
            print("$", shlex.join(map(str, command)), file=log, flush=True)
            try:
                child = subprocess.Popen(command, cwd=cwd, env=environment(env), stdout=log,
                                         stderr=log, stdin=subprocess.DEVNULL)
            except FileNotFoundError as error:
                raise Error(f"{error.filename} is missing") from None
        try:
            while child.returncode is None:
                try:
                    child.wait(PROGRESS_SECONDS)
                except subprocess.TimeoutExpired:
                    say(f"  {self.elapsed()} {self.lines()[-1].strip()[:70]}")
        finally:
            child.terminate()
            child.wait()
        if child.returncode:
            lines = self.lines()
            errors = [line for line in lines[:-25] if re.search(r"\berror\b", line)]
            tail = "\n".join(errors[:15] + lines[-25:])
            raise Error(f"{self.title} failed:\n{tail}\nThe whole log is {self.log}")
