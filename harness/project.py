# SPDX-License-Identifier: GPL-2.0
"""From the make variables to a guest: which source, which builds, which packages."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness import cache, debian
from harness.build import emulator, pahole
from harness.build.kbuild import CROSS, Builder
from harness.errors import Error
from harness.guest.initramfs import Initramfs
from harness.guest.machine import Guest
from harness.options import REPO, Options
from harness.source import apply, base
from harness.source.git import Source
from harness.source.patches import Series
from harness.source.worktree import WorkTree
from harness.steps import output, say

SOURCE_PACKAGES = ["debian-archive-keyring", "git", "xz-utils"]
BUILD_PACKAGES = ["bc", "bison", "build-essential", "ccache", "flex", "rsync"]
ARCH_PACKAGES = {
    "x86_64": ["busybox-static", "clang", "libcap-dev", "libdw-dev", "libelf-dev", "libssl-dev",
               "libtraceevent-dev", "libzstd-dev", "llvm", "lz4", "pahole", "pkgconf",
               "zlib1g-dev", *emulator.PACKAGES],
    "arm64": ["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-system-arm"]}


class Project:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.series = Series(REPO, options.base)
        self.work_tree = WorkTree(options.tree, self.series)

    def variant(self, base: str, kernel: str) -> "Project":
        """With another BASE and KERNEL. KERNEL_SRC and TREE go with the base they were for."""
        options = replace(self.options, base=base, kernel=kernel)
        if base != self.options.base:
            options = replace(options, kernel_src=None, tree=REPO / "linux" / base)
        return Project(options)

    def packages(self) -> list[str]:
        return [*SOURCE_PACKAGES, *BUILD_PACKAGES, *ARCH_PACKAGES[self.options.arch],
                *(pahole.PACKAGES if self.options.base in pahole.OLDEST else [])]

    @cached_property
    def stock(self) -> Source:
        source = base.fetch(self.options)
        say(f"Base: Linux {source.version}")
        return source

    @cached_property
    def patched(self) -> Source:
        """The series in the repo, unless the work tree has gone beyond it."""
        stock, tree = self.stock, self.work_tree
        if not (tree.exists() and tree.unsaved()):
            return apply.patched(stock, self.series)
        say(f"Using the work tree {tree.folder}, which has unsaved edits"
            + (", and lacks later changes to the repo's series" if tree.repo_changed() else ""))
        return tree.snapshot()

    def builder(self, kernel: str) -> Builder:
        if kernel == "stock":
            return Builder(self.stock, f"{self.options.base}-stock", self.options.arch,
                           pahole.command(self.options.base))
        checkout = os.environ.get("CHECKOUT") or "patched"
        return Builder(self.patched, f"{self.options.base}-{checkout}", self.options.arch,
                       pahole.command(self.options.base))

    @cached_property
    def kernel(self) -> Path:
        return self.builder(self.options.kernel).kernel(self.options.flavor)

    @cached_property
    def perf(self) -> Path:
        return self.builder(self.options.kernel).perf()

    @cached_property
    def stock_perf(self) -> Path:
        return self.builder("stock").perf()

    @cached_property
    def tests(self) -> Path:
        """Always ours, so that they can be seen to fail on the stock kernel."""
        return self.builder("patched").tests()

    def compiled(self, source: Path) -> Path:
        """A guest's program that is one C file, with the headers beside it."""
        compiler = f"{CROSS[self.options.arch]}gcc"

        def fill(into: Path) -> None:
            output([compiler, "-O2", "-Wall", "-static", "-o", into / "program", source])

        key = cache.key(compiler, source, *sorted(source.parent.glob("*.h")))
        return cache.artifact("program", key, fill) / "program"

    def machine(self, pmu: str) -> list[str]:
        if self.options.arch == "arm64":
            if pmu:
                raise Error("PMU= sets up the emulated Intel PMU, which arm64 guests do not have")
            return ["qemu-system-aarch64", "-machine", "virt,gic-version=3", "-cpu", "cortex-a57",
                    "-accel", "tcg,thread=single"]
        # With a thread for each CPU, QEMU crashes x86 guests that patch their own code.
        settings = emulator.arguments(pmu)
        return [str(emulator.build()), "-machine", "pc", "-accel", "tcg,thread=single", *settings]

    def guest(self, pmu: str = "", append: str = "") -> Guest:
        """The arguments come first, so that PMU= and APPEND= override them."""
        options = self.options
        machine = self.machine(",".join(filter(None, (pmu, options.pmu))))
        kernel = self.kernel
        if options.arch == "x86_64":
            root = Initramfs(Path("/bin/busybox"))
            root.add_program("usr/bin/perf", self.perf)
            root.add_program("bin/bash", Path("/bin/bash"))
        else:
            root = Initramfs(debian.download("busybox-static", arch=options.arch) / "bin/busybox")
        return Guest(options.arch, machine, kernel, root, options.cpus,
                     f"{append} {options.append}")

    def add_tests(self, guest: Guest) -> None:
        guest.root.add_folder("kselftest", self.tests / "kselftest")
        guest.root.add_folder("perf-tests", self.tests / "perf-tests")
