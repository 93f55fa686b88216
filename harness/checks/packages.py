# SPDX-License-Identifier: GPL-2.0
"""Install the packages in a scratch Debian system, boot that, and use its perf."""

import platform
import re
import tempfile
from pathlib import Path
from typing import BinaryIO

from harness import cache, debian
from harness.build.deb import PERF_PACKAGE
from harness.guest.initramfs import Initramfs, archive
from harness.guest.machine import Guest
from harness.options import SCENARIOS
from harness.steps import Step, output

PACKAGES = ["debootstrap"]
SCENARIO = """\
set -e
for folder in dev proc sys; do mount --rbind /$folder /debian/$folder; done
cp /offline-cpu.sh /debian/tmp
chroot /debian /bin/sh /tmp/offline-cpu.sh
"""


class WithDebian(Initramfs):
    """With all that `folder` holds, links, modes and devices included."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def write(self, file: BinaryIO) -> None:
        archive(self.folder, file)
        super().write(file)


def _debian_for(packages: list[Path]) -> Path:
    """The least Debian system that has what they depend on."""
    fields = ",".join(output(["dpkg-deb", "--field", file, "Depends"]) for file in packages)
    needed = ",".join(sorted(set(re.findall(r"(?:^|,)\s*([\w.+-]+)", fields))))
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]

    def fill(into: Path) -> None:
        with Step("Making a scratch Debian system") as step:
            step.run(["debootstrap", "--variant=minbase", f"--include={needed}", suite,
                      into / "root", debian.mirrors()[suite]])
            step.run(["rm", "-rf", "var/cache/apt", "var/lib/apt"], into / "root")

    return cache.artifact("debian", cache.key(debian.version("base-files"), needed), fill) / "root"


def _install(packages: list[Path], scratch: Path) -> Path:
    """Returns the kernel that the packages have installed in scratch/debian."""
    root = scratch / "debian"
    chosen = [file for file in packages if file.name.startswith(("linux-image", PERF_PACKAGE))]
    pristine = _debian_for(chosen)
    with Step("Installing the packages in it") as step:
        step.run(["cp", "-a", pristine, root])
        step.run(["dpkg", f"--root={root}", f"--log={root}/var/log/dpkg.log", "--install", *chosen])
    return next(root.glob("boot/vmlinuz-*"))


def check(packages: list[Path], machine: list[str], timeout: int) -> None:
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        kernel = _install(packages, Path(scratch))
        root = WithDebian(Path(scratch))
        root.add_file("offline-cpu.sh", SCENARIOS / "deb/installed-perf.sh")
        outcome = Guest("x86_64", machine, kernel, root, 2, extra=["-m", "3G"]).run(
            SCENARIO, timeout, title="packages")
    outcome.require_success("counting on an offline CPU with the installed perf")
