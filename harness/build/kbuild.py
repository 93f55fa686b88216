# SPDX-License-Identifier: GPL-2.0
"""Build the kernel, perf and the kselftests with kbuild, each only if its source has changed."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import cache
from harness.bases import Base
from harness.build import pahole, sysroot, tables
from harness.errors import Error
from harness.options import HARNESS
from harness.source.git import Source
from harness.steps import JOBS, Step, output

CROSS = {"x86_64": "", "arm64": "aarch64-linux-gnu-"}
IMAGE = {"x86_64": "arch/x86/boot/bzImage", "arm64": "arch/arm64/boot/Image"}
SELFTESTS = "tools/testing/selftests/perf_events"
PERF_TESTS = "tools/perf/tests/shell"
PERF_INPUTS = ("tools/arch", "tools/bpf", "tools/build", "tools/include", "tools/lib",
               "tools/perf", "tools/scripts")
# ar aborts on the objects of perf's workload in Rust if its LLVM plugin is the older.
EVERY_PERF = ("BUILD_BPF_SKEL=1", "WERROR=0", "NO_RUST=1", "NO_JVMTI=1", "NO_SHELLCHECK=1",
              "NO_LIBPERL=1", "NO_LIBPYTHON=1")
PERF_FLAGS = (*EVERY_PERF, "EXTRA_CFLAGS=-O1 -g0", "NO_SLANG=1", "NO_LIBNUMA=1",
              "NO_LIBUNWIND=1", "NO_LIBBABELTRACE=1", "NO_LIBLLVM=1", "NO_CAPSTONE=1",
              "NO_LIBPFM4=1", "NO_LIBAUDIT=1", "NO_LIBCRYPTO=1", "NO_DEMANGLE=1", "NO_SDT=1",
              "NO_LIBDEBUGINFOD=1", "NO_PERF_READ_VDSO32=1", "NO_PERF_READ_VDSOX32=1")
NO_TABLES = ("NO_JEVENTS=1",)
# Some stable kernels do not link with NET but without INET: a function that only TCP calls refers
# to this one. INET would make every build a fifth longer, and stock has to stay unpatched.
NO_INET = "#pragma weak __reqsk_free\n"
# Builds are reproducible, so that ccache serves the stock and the patched one alike.
REPRODUCIBLE = {"KBUILD_BUILD_USER": "perf-continuity", "KBUILD_BUILD_HOST": "harness",
                "KBUILD_BUILD_TIMESTAMP": "Thu Jan  1 00:00:00 UTC 1970"}
TESTS_FLAGS = ("TARGETS=perf_events", "FORCE_TARGETS=1", "USERLDFLAGS=-static")


def environment() -> dict[str, str]:
    """Not ccache's depend mode: it misses `.incbin`, and so can put an old kernel in an image."""
    return {"CCACHE_DIR": str(cache.part("ccache")), "CCACHE_NOHASHDIR": "1",
            "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime,time_macros",
            "CCACHE_MAXSIZE": "10G", **REPRODUCIBLE}


def dropped_options(wanted: str, config: str) -> list[str]:
    have = set(config.splitlines())
    return [line for line in wanted.splitlines() if line.startswith("CONFIG_") and line not in have]


@dataclass(frozen=True)
class Builder:
    """Builds `source` in the cache's checkout named `checkout`."""

    source: Source
    checkout: str
    arch: str
    base: Base

    def _artifact(self, kind: str, fill: Callable[[Path], None], *inputs: str) -> Path:
        """`inputs` must hold all else that decides what fill() makes: source, config and flags."""
        compiler = output([f"{CROSS[self.arch]}gcc", "--version"])
        key = cache.key(compiler, *REPRODUCIBLE.values(), *inputs)
        return cache.artifact(kind, key, fill, cache.KEEP_MANY)

    @contextmanager
    def objects(self, name: str, title: str) -> Iterator[tuple[Step, Path]]:
        """An object directory, just below the source so that kbuild uses relative paths."""
        with cache.build_dir(self.checkout) as folder, Step(title) as step:
            self.source.check_out(folder)
            objects = folder / f".{self.arch}-{name}"
            # Make cleans up after an interrupt, but nothing does after a kill: the files that
            # such a build wrote may be cut short, so they go.
            started = objects / ".started"
            if started.exists():
                step.run(["find", objects, "-type", "f", "-newer", started, "-delete"])
            objects.mkdir(exist_ok=True)
            started.touch()
            try:
                yield step, objects
            except (Error, KeyboardInterrupt):
                started.unlink()
                raise
            started.unlink()

    def _make(self, step: Step, objects: Path, *args: str, folder: str = ".") -> None:
        cross = CROSS[self.arch]
        step.run(["make", f"-j{JOBS}", "-C", folder, f"O={objects}", f"ARCH={self.arch}",
                  f"CROSS_COMPILE={cross}", f"CC=ccache {cross}gcc", *args],
                 objects.parent, environment())

    def make(self, step: Step, objects: Path, *args: str, folder: str = ".") -> None:
        """With a pahole that is new enough, which may have to be built first."""
        self._make(step, objects, f"PAHOLE={pahole.command(self.base)}", *args, folder=folder)

    def fragments(self, flavor: str) -> str:
        files = [HARNESS / f"build/config/{name}.config"
                 for name in ("common", self.arch, flavor, f"{self.arch}-{flavor}")]
        wanted = "".join(file.read_text() for file in files if file.exists())
        for old, new in self.base.config.items():
            wanted = wanted.replace(old, new)
        return wanted

    def configure(self, step: Step, objects: Path, wanted: str, *args: str) -> None:
        stamp = objects / "wanted.stamp"
        if stamp.exists() and stamp.read_text() == wanted and (objects / ".config").exists():
            self.make(step, objects, *args, "syncconfig")
        else:
            (objects / "wanted.config").write_text(wanted)
            self.make(step, objects, *args, f"KCONFIG_ALLCONFIG={objects}/wanted.config",
                      "allnoconfig")
        if dropped := dropped_options(wanted, (objects / ".config").read_text()):
            stamp.unlink(missing_ok=True)
            raise Error("Kconfig dropped these options, so a dependency or a tool is missing, "
                        "or the name is wrong:\n  " + "\n  ".join(dropped))
        stamp.write_text(wanted)

    def make_kernel(self, step: Step, objects: Path, *args: str) -> None:
        if "CONFIG_INET=y" not in (objects / ".config").read_text().splitlines():
            if not (objects / "no-inet.h").exists():
                (objects / "no-inet.h").write_text(NO_INET)
            args = ("CFLAGS_request_sock.o=-include no-inet.h", *args)
        self.make(step, objects, *args)

    def kernel_inputs(self) -> str:
        return re.sub(r".*\t(Documentation|MAINTAINERS|tools)\n", "", self.source.ids("."))

    def kernel(self, flavor: str) -> Path:
        wanted = self.fragments(flavor)

        def fill(into: Path) -> None:
            title = f"Building the kernel ({self.checkout}, {self.arch}, {flavor})"
            with self.objects(flavor, title) as (step, objects):
                self.configure(step, objects, wanted)
                self.make_kernel(step, objects, Path(IMAGE[self.arch]).name)
                shutil.copy(objects / IMAGE[self.arch], into / "image")
                shutil.copy(objects / "System.map", into)
                shutil.copy(objects / ".config", into / "config")

        return self._artifact(f"kernel-{self.arch}-{flavor}", fill, self.kernel_inputs(), wanted,
                              NO_INET) / "image"

    def make_perf(self, step: Step, objects: Path, flags: tuple[str, ...] = NO_TABLES) -> None:
        """`flags` choose the tables, which make would not write again for a change of flags."""
        stamp = objects / "tables.stamp"
        if not stamp.exists() or stamp.read_text() != str(flags):
            shutil.rmtree(objects / "pmu-events", ignore_errors=True)
            stamp.write_text(str(flags))
        self.make(step, objects, *PERF_FLAGS, *flags, f"{objects}/perf", "-f", "Makefile.perf",
                  folder="tools/perf")

    def perf(self) -> Path:
        flags = (*(tables.make_flags(self.base) if self.arch == "x86_64" else NO_TABLES),
                 *sysroot.make_flags(self.arch))

        def fill(into: Path) -> None:
            with self.objects("perf", f"Building perf ({self.checkout})") as (step, objects):
                self.make_perf(step, objects, flags)
                step.run([f"{CROSS[self.arch]}strip", "--strip-debug", "-o", into / "perf",
                          objects / "perf"])

        return self._artifact("perf", fill, self.source.ids(*PERF_INPUTS), *PERF_FLAGS,
                              *flags) / "perf"

    def libperf_program(self, file: str) -> Path:
        """A C file of the tree, built as a user of the installed libperf would build it."""
        def fill(into: Path) -> None:
            with self.objects("libperf", f"Building {Path(file).name}") as (step, objects):
                root = objects / "installed"
                shutil.rmtree(root, ignore_errors=True)
                self.make(step, objects, f"DESTDIR={root}", "libdir=/lib", "install_lib",
                          "install_headers", folder="tools/lib/perf")
                link = [f"{CROSS[self.arch]}gcc", "-O2", "-Wall", f"-I{root}/include",
                        f"-L{root}/lib", "-o", f"{into}/program", f"{objects.parent}/{file}"]
                # Only the shared library shows that all it calls is exported.
                step.run([*link, "-lperf"])
                step.run([*link, "-static", "-lperf", objects / "libapi.a"])

        return self._artifact("program", fill, file,
                              self.source.ids(*PERF_INPUTS, file)) / "program"

    def make_tests(self, step: Step, objects: Path, *args: str) -> None:
        # kselftest's rules know nothing of the kernel's headers.
        shutil.rmtree(objects / "kselftest", ignore_errors=True)
        self._make(step, objects, "headers")
        self._make(step, objects, *TESTS_FLAGS, *args, folder="tools/testing/selftests")

    def tests(self) -> Path:
        """The kselftests as `make kselftest-install` leaves them, and perf's shell tests."""
        def fill(into: Path) -> None:
            title = f"Building the kselftests ({self.arch})"
            with self.objects("selftests", title) as (step, objects):
                self.make_tests(step, objects, f"KSFT_INSTALL_PATH={into}/kselftest", "install")
                shutil.copytree(objects.parent / PERF_TESTS, into / "perf-tests")

        inputs = self.source.ids(SELFTESTS, PERF_TESTS, "include/uapi", "Makefile")
        return self._artifact(f"tests-{self.arch}", fill, inputs, *TESTS_FLAGS)
