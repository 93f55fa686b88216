# SPDX-License-Identifier: GPL-2.0
"""Check the emulated PMU against a driver that we did not write: Debian's stock mainline kernel."""

import re
from pathlib import Path

from harness import bases, debian
from harness.build import emulator, programs
from harness.errors import Error
from harness.guest import board
from harness.guest.initramfs import Initramfs
from harness.guest.machine import Guest
from harness.options import SCENARIOS
from harness.steps import say

PACKAGES = ["busybox-static", "cpio", "libc6-dev", *emulator.PACKAGES]
PROGRAM = SCENARIOS / "reference/reference.c"
# Two calls of one function must run the same instructions.
CFLAGS = ("-O1", "-fno-inline", "-static")
SETTINGS = ("skid=0", "skid=200", "skid=200,hybrid=on")


def _kernel(base: bases.Base) -> Path:
    prefix = f"linux-binary-{base.name}."
    images = [match for name in debian.names(prefix, base.suite)
              if (match := re.fullmatch(rf"{re.escape(prefix)}(\d+)\+deb\d+-amd64", name))]
    if not images:
        raise Error(f"Debian's {base.suite} has no image of Linux {base.name}")
    package = max(images, key=lambda match: int(match[1]))[0]
    say(f"Reference: {package}")
    for file in debian.download(package, base.suite).rglob("vmlinuz*"):
        if file.is_file():
            return file
    raise Error(f"{package} holds no kernel image")


def check(settings: str = "", timeout: int = 600) -> None:
    """Boot that kernel on the given settings of the model, or else on each of SETTINGS."""
    base = bases.mainline()
    machines = {pmu: board.command("x86_64", pmu) for pmu in ([settings] if settings else SETTINGS)}
    kernel = _kernel(base)
    for pmu, machine in machines.items():
        root = Initramfs()
        root.add_file("usr/bin/reference", programs.compiled(PROGRAM, "x86_64", CFLAGS))
        print(f"PMU={pmu}", flush=True)
        outcome = Guest("x86_64", machine, kernel, root, 4, "mitigations=off").run(
            "reference", timeout, title="reference")
        outcome.require_success(f"with PMU={pmu}, the check for exact counts on Linux {base.name}")
    print(f"Linux {base.name}'s driver gets exact counts and snapshots from the model")
