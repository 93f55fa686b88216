# SPDX-License-Identifier: GPL-2.0
"""Check the emulated PMU against a driver that we did not write: Debian's stock Linux 7.3."""

import re
from pathlib import Path

from harness import cache, debian
from harness.build import emulator
from harness.errors import Error
from harness.guest.initramfs import Initramfs
from harness.guest.machine import Guest
from harness.options import SCENARIOS
from harness.source import base
from harness.steps import output, say

PACKAGES = ["busybox-static", "libc6-dev", *emulator.PACKAGES]
SUITE = base.SUITES["7.3"]
IMAGE = r"linux-binary-7\.3\.([0-9]+)\+deb[0-9]+-amd64"
PROGRAM = SCENARIOS / "reference/reference.c"
# Two calls of one function must run the same instructions.
CFLAGS = ("-O1", "-fno-inline", "-Wall", "-static")
SETTINGS = ("skid=0", "skid=200", "skid=200,hybrid=on")


def _kernel() -> Path:
    images = [match for name in debian.names("linux-binary-7.3.", SUITE)
              if (match := re.fullmatch(IMAGE, name))]
    if not images:
        raise Error(f"Debian's {SUITE} has no image of Linux 7.3")
    package = max(images, key=lambda match: int(match[1]))[0]
    say(f"Reference: {package}")
    for file in debian.download(package, SUITE).rglob("vmlinuz*"):
        if file.is_file():
            return file
    raise Error(f"{package} holds no kernel image")


def _program() -> Path:
    def fill(into: Path) -> None:
        output(["gcc", *CFLAGS, "-o", into / "reference", PROGRAM])

    return cache.artifact("reference", cache.key(PROGRAM, *CFLAGS), fill) / "reference"


def check(settings: str = "", timeout: int = 600) -> None:
    """Boot 7.3 on the given settings of the model, or else on each of SETTINGS."""
    arguments = {each: emulator.arguments(each) for each in ([settings] if settings else SETTINGS)}
    qemu, kernel = emulator.build(), _kernel()
    for each, cpu in arguments.items():
        root = Initramfs(Path("/bin/busybox"))
        root.add_file("usr/bin/reference", _program())
        machine = [str(qemu), "-machine", "pc", "-accel", "tcg,thread=single", *cpu]
        print(f"PMU={each}", flush=True)
        outcome = Guest("x86_64", machine, kernel, root, 4, "mitigations=off").run(
            "reference", timeout, title="reference")
        if outcome.problem or outcome.status:
            raise Error(outcome.problem or f"with PMU={each}, Linux 7.3's counts are not exact")
    print("Linux 7.3's driver gets exact counts and snapshots from the model")
