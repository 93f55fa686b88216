# SPDX-License-Identifier: GPL-2.0
"""QEMU with our Intel PMU model (qemu-pmu/): build it, and choose its settings."""

import os
import shutil
from pathlib import Path

from harness import cache, debian
from harness.errors import Error
from harness.options import REPO
from harness.steps import JOBS, Step, run

PACKAGES = ["dpkg-dev", "gcc", "libfdt-dev", "libglib2.0-dev", "libpixman-1-dev", "make", "meson",
            "ninja-build", "patch", "pkg-config", "qemu-system-data", "seabios", "zlib1g-dev"]

MODEL = REPO / "qemu-pmu"
BINARY = "qemu-system-x86_64"
SERIES = "7.2"
CONFIGURE = ["--target-list=x86_64-softmmu", "--without-default-features", "--enable-tcg",
             "--disable-install-blobs", "--disable-docs", "--enable-fdt=system",
             "--disable-werror", "--with-git-submodules=ignore", "--disable-debug-info",
             "--without-default-devices", "--with-devices-x86_64=perf",
             "--disable-stack-protector", "--disable-pie", "--extra-ldflags=-no-pie"]
FIRMWARE = ("bios-256k.bin", "vgabios-stdvga.bin", "kvmvapic.bin", "linuxboot_dma.bin")
# Where QEMU looks for firmware, relative to its binary.
BUNDLE = "qemu-bundle/usr/local/share/qemu"

CPU = ("qemu64,vendor=GenuineIntel,family=6,stepping=1,level=0x23,model-id=Emulated PMU,"
       "svm=off,ssse3=on,sse4.1=on,sse4.2=on,popcnt=on,rdtscp=on,arat=on,x-pmu=on")
GRANITE_RAPIDS, ARROW_LAKE = "model=0xad", "model=0xc6"

# A setting's values, the default first, each with the CPU properties that it stands for.
CHOICES = {
    "format": {"6": "", "5": "x-pmu-format=5,x-pmu-small-format=5"},
    "hybrid": {"off": GRANITE_RAPIDS, "on": f"{ARROW_LAKE},x-pmu-hybrid=on",
               "mixed": f"{ARROW_LAKE},x-pmu-hybrid=on,x-pmu-small-format=5"},
    "records": {"shared": "", "separate": "x-pmu-shared=off"},
    "metrics": {"kept": "", "cleared": "x-pmu-clear-metrics=on"},
    "status": {"cleared": "", "kept": "x-pmu-keep-status=on"},
    "full": {"reload": "", "wrap": "x-pmu-drop-reloads=off"},
    "masked": {"held": "", "lost": "x-pmu-lose-masked=on"},
}
NUMBERS = ("skid", "late")
LARGEST = 1_000_000


def arguments(settings: str) -> list[str]:
    """QEMU's arguments for settings such as "skid=200,hybrid=on"; see docs/emulated-pmu.md."""
    chosen = {name: next(iter(values.values())) for name, values in CHOICES.items()}
    for setting in filter(None, map(str.strip, settings.split(","))):
        name, _, value = setting.partition("=")
        if name in NUMBERS:
            if not (value.isascii() and value.isdecimal()) or int(value) > LARGEST:
                raise Error(f"PMU setting {name} takes a number from 0 to {LARGEST}, "
                            f"not '{value}'")
            chosen[name] = f"x-pmu-{name}={int(value)}"
        elif name in CHOICES:
            if value not in CHOICES[name]:
                raise Error(f"PMU setting {name} takes {' or '.join(CHOICES[name])}, "
                            f"not '{value}'")
            chosen[name] = CHOICES[name][value]
        else:
            raise Error(f"unknown PMU setting '{name}'; there are: "
                        f"{', '.join([*NUMBERS, *CHOICES])}")
    return ["-cpu", ",".join([CPU, *filter(None, chosen.values())])]


def _given_source() -> Path | None:
    if not (name := os.environ.get("QEMU_SRC")):
        return None
    path = Path(name).expanduser().absolute()
    if not path.exists():
        raise Error(f"QEMU_SRC: {path} does not exist")
    if path.is_dir() and not (path / "VERSION").is_file():
        raise Error(f"QEMU_SRC: {path} is not QEMU's source: it has no VERSION file")
    return path


def _source_key(given: Path | None) -> str:
    if given is None:
        # Built from Debian's source package, so it follows that version without asking apt.
        if not shutil.which("dpkg-query"):
            raise Error(f"this machine is not Debian: set QEMU_SRC to QEMU {SERIES}'s source")
        return run(["dpkg-query", "-W", "-f", "${source:Version}", "qemu-system-data"]).stdout
    if given.is_file():
        return cache.key(given)
    files = sorted(file for file in given.rglob("*")
                   if file.is_file() and ".git" not in file.relative_to(given).parts)
    return cache.key(*(str(file.relative_to(given)) for file in files), *files)


def _unpack(given: Path | None, source: Path, step: Step) -> None:
    if given is None:
        debian.source("qemu", source)
    elif given.is_dir():
        shutil.copytree(given, source, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    else:
        source.mkdir()
        step.run(["tar", "-xf", given, "--strip-components=1", "-C", source])
    file = source / "VERSION"
    version = file.read_text().strip() if file.is_file() else "not QEMU"
    if not version.startswith(f"{SERIES}."):
        raise Error(f"the PMU model needs QEMU {SERIES}, and this source is {version}: "
                    f"set QEMU_SRC to a tree or tarball of {SERIES}")


def _update(file: Path, target: Path) -> None:
    """Copy, unless that would only make ninja build it again."""
    if not target.exists() or target.read_bytes() != file.read_bytes():
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, target)


def _copy_firmware(source: Path, into: Path) -> None:
    folders = (source / "pc-bios", Path("/usr/share/seabios"), Path("/usr/share/qemu"))
    into.mkdir(parents=True)
    for name in FIRMWARE:
        found = next((folder / name for folder in folders if (folder / name).is_file()), None)
        if not found:
            raise Error(f"QEMU's firmware {name} is missing: install seabios and qemu-system-data")
        shutil.copyfile(found, into / name)


def build() -> Path:
    """The QEMU binary. An edit to the model recompiles only what it touches."""
    given = _given_source()
    base = cache.key(_source_key(given), MODEL / "hooks.patch", *CONFIGURE)
    files = sorted(file for file in MODEL.iterdir()
                   if file.suffix in (".c", ".h", ".build", ".mak"))

    def fill(into: Path) -> None:
        with cache.build_dir("qemu") as folder, Step("Building QEMU with the PMU model") as step:
            source, objects, stamp = folder / "src", folder / "obj", folder / "configured"
            fresh = not stamp.exists() or stamp.read_text() != base
            if fresh:
                stamp.unlink(missing_ok=True)
                for old in (source, objects):
                    shutil.rmtree(old, ignore_errors=True)
                _unpack(given, source, step)
                step.run(["patch", "-p1", "--batch", "-i", MODEL / "hooks.patch"], cwd=source)
            for file in files:
                _update(file, source / ("configs/devices/x86_64-softmmu/perf.mak"
                                        if file.suffix == ".mak"
                                        else f"target/i386/pmu/{file.name}"))
            if fresh:
                objects.mkdir()
                step.run([source / "configure", *CONFIGURE], cwd=objects)
                stamp.write_text(base)
            step.run(["ninja", f"-j{JOBS}", BINARY], cwd=objects)
            shutil.copy(objects / BINARY, into)
            _copy_firmware(source, into / BUNDLE)

    return cache.artifact("qemu", cache.key(base, *files), fill) / BINARY
