# SPDX-License-Identifier: GPL-2.0
"""Debian packages of the patched kernel, by kbuild's own rule, and of its perf."""

import re
import shutil
import tempfile
from pathlib import Path

from harness import cache, debian
from harness.build.kbuild import EVERY_PERF, PERF_INPUTS, Builder
from harness.errors import Error
from harness.source.patches import read, write
from harness.steps import output, say

PACKAGES = ["asciidoc-base", "cpio", "debhelper", "docbook-xsl", "kmod", "libnuma-dev",
            "libslang2-dev", "python3", "xmlto"]
SUFFIX = "-perf-continuity"
PERF_PACKAGE = f"linux{SUFFIX}"
# What Debian's own configs name, and only Debian's build has.
KEY_OPTIONS = ("MODULE_SIG_KEY", "SYSTEM_TRUSTED_KEYS", "SYSTEM_REVOCATION_KEYS")
KBUILD_KEY = "certs/signing_key.pem"
# A feature that this does not turn off is built if the machine has its library.
PERF_FLAGS = (*EVERY_PERF, "EXTRA_CFLAGS=-g0", "prefix=/usr", debian.PROGRAMS_FIRST)
PERF_CONTROL = f"""\
Package: {PERF_PACKAGE}
Version: {{version}}
Architecture: amd64
Maintainer: perf-continuity <perf-continuity@harness>
Depends: {{depends}}
Provides: linux-perf
Conflicts: linux-perf
Replaces: linux-perf
Section: devel
Priority: optional
Description: perf, with the perf-continuity series
 It works on any kernel, and has dormant events on one that carries the series.
"""


def read_config(file: Path) -> str:
    """A user's config, less the keys that are not on this machine."""
    if not file.is_file():
        raise Error(f"CONFIG={file} is not a file")
    text = read(file)
    if not re.search(r"^CONFIG_\w+=", text, re.MULTILINE):
        raise Error(f"CONFIG={file} is not a kernel config; unpack it if it is compressed")
    for needed in ("CONFIG_X86_64=y", "CONFIG_PERF_EVENTS=y"):
        if needed not in text.splitlines():
            raise Error(f"CONFIG={file} lacks {needed}, which the packages need")

    for option, key in re.findall(rf'^CONFIG_({"|".join(KEY_OPTIONS)})="([^"]+)"$', text,
                                  re.MULTILINE):
        if key != KBUILD_KEY and not key.startswith(("/", "pkcs11:")):
            say(f"CONFIG_{option} names {key}, which this tree lacks: using kbuild's default")
            text = text.replace(f'CONFIG_{option}="{key}"\n', "")
    return text


def _kernel(builder: Builder, config: str | None, into: Path) -> None:
    with builder.objects("deb", "Building the kernel's packages") as (step, objects):
        if config is None:
            builder.configure(step, objects, builder.fragments("release"))
        else:
            (objects / "wanted.stamp").unlink(missing_ok=True)
            write(objects / ".config", config)
            builder.make(step, objects, "olddefconfig")
        # First, since dpkg-buildpackage puts the date into what ccache hashes.
        builder.make_kernel(step, objects, f"LOCALVERSION={SUFFIX}", "all")
        builder.make_kernel(step, objects, f"LOCALVERSION={SUFFIX}",
                            f"KDEB_PKGVERSION={builder.source.version}-1",
                            "DEB_BUILD_PROFILES=pkg.linux-upstream.nokerneldbg", "bindeb-pkg")
        # kbuild leaves them above the objects.
        for file in objects.parent.glob("linux-*_*.*"):
            if file.suffix == ".deb":
                shutil.copy(file, into)
            file.unlink()


def _depends(program: Path) -> str:
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        write(Path(scratch, "debian/control"), "")
        return output(["dpkg-shlibdeps", "-O", program], Path(scratch)).strip().partition("=")[2]


def _perf(builder: Builder, into: Path) -> None:
    with builder.objects("deb-perf", "Building perf's package") as (step, objects), \
            tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        root = Path(scratch, "root")
        builder.make(step, objects, *PERF_FLAGS, f"DESTDIR={root}", "-f", "Makefile.perf",
                     "install-tools", "install-man", folder="tools/perf")
        # A second name for perf, and one that other packages have taken
        (root / "usr/bin/trace").unlink(missing_ok=True)
        step.run(["strip", root / "usr/bin/perf"])
        write(root / "DEBIAN/control", PERF_CONTROL.format(
            version=f"{builder.source.version}-1", depends=_depends(root / "usr/bin/perf")))
        step.run(["chmod", "-R", "u=rwX,go=rX", root])
        step.run(["dpkg-deb", "--root-owner-group", "--build", root, into])


def build(builder: Builder, config: str | None) -> list[Path]:
    """The packages, in the cache. Without `config`, the kernel is that of the test guests."""
    source = builder.source

    def key(*inputs: str) -> str:
        return cache.key(Path(__file__), source.version, *inputs)

    kernel = cache.artifact("deb-kernel",
                            key(source.ids("."), ascii(config or builder.fragments("release"))),
                            lambda into: _kernel(builder, config, into))
    perf = cache.artifact("deb-perf", key(source.ids(*PERF_INPUTS)),
                          lambda into: _perf(builder, into))
    return sorted([*kernel.glob("*.deb"), *perf.glob("*.deb")])
