# SPDX-License-Identifier: GPL-2.0
"""The stock source, from Debian or KERNEL_SRC, as a git repository in the cache."""

import os
import re
import shutil
import tarfile
from pathlib import Path

from harness import cache, debian
from harness.errors import Error
from harness.source.git import PLAIN, Git, Source, identity
from harness.options import Options
from harness.steps import Step, output

# Debian's source ends its .gitignore with a rule that would hide every new file.
DEBIAN_IGNORES = re.compile(r"^/\*\n(!.*\n)*", re.MULTILINE)
# Where Debian has the bases that the machine's own suites lack.
SUITES = {"7.3": "trixie-backports"}


def _version(makefile: str) -> str:
    fields = dict(re.findall(r"^(VERSION|PATCHLEVEL|SUBLEVEL) = (\d+)$", makefile, re.MULTILINE))
    return ".".join(fields.values()) if len(fields) == 3 else ""


def check(tree: Path, name: str, base: str) -> None:
    core = tree / "kernel/events/core.c"
    makefile = tree / "Makefile"
    version = _version(makefile.read_text(errors="replace")) if makefile.is_file() else ""
    if not version or not core.is_file():
        raise Error(f"{name} is not a Linux source tree: it needs Linux's top Makefile "
                    "and kernel/events/core.c")
    if not version.startswith(f"{base}."):
        raise Error(f"{name} is Linux {version}, but BASE is {base}")
    if (tree / "kernel/events/dormant.c").exists():
        raise Error(f"{name} already carries this series; a stock tree is needed")


def _import(origin: Path, name: str, base: str, into: Path) -> None:
    files, repo = into / "files", into / "git"
    with Step(f"Importing {name}") as step:
        if origin.is_dir():
            shutil.copytree(origin, files, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        else:
            files.mkdir()
            step.run(["tar", "-xf", origin, "-C", files, "--strip-components=1"])
        check(files, name, base)
        ignores = files / ".gitignore"
        if ignores.exists():
            ignores.write_text(DEBIAN_IGNORES.sub("", ignores.read_text()))
        step.run(["git", "init", "-q", "--bare", repo], env=PLAIN)
        # A tree may hold build products; a tarball holds only source.
        everything = [] if origin.is_dir() else ["--force"]
        step.run(["git", f"--git-dir={repo}", f"--work-tree={files}", "-c", "core.compression=1",
                  "-c", "core.bigFileThreshold=1", "add", *everything, "."], files, PLAIN)
        git = Git(repo)
        message = f"Linux {_version((files / 'Makefile').read_text())}"
        git("tag", "base", git("commit-tree", "-m", message, git("write-tree"),
                               env=identity(date="2000-01-01T00:00:00Z")))
        shutil.rmtree(files)


def _fingerprint(origin: Path) -> str:
    """Changes when the tarball, or any file of the tree, is written."""
    return output(["find", origin, "-name", ".git", "-prune", "-o", "!", "-type", "d",
                   "-printf", "%p %s %C@\n"])


def _from_given(given: Path, base: str) -> Path:
    name = f"KERNEL_SRC={given}"
    if given.is_dir():
        check(given, name, base)
    elif not given.exists():
        raise Error(f"{name} does not exist")
    elif not os.access(given, os.R_OK) or not tarfile.is_tarfile(given):
        raise Error(f"{name} is neither a directory nor a readable tarball")
    return cache.artifact("base", cache.key(base, ascii(_fingerprint(given))),
                          lambda into: _import(given, name, base, into))


def _from_debian(base: str) -> Path:
    package, suite = f"linux-source-{base}", SUITES.get(base, "")
    name = f"{package} {debian.version(package, suite)}"

    def fill(into: Path) -> None:
        _import(debian.download(package, suite) / f"usr/src/{package}.tar.xz", name, base, into)

    return cache.artifact("base", cache.key(name), fill)


def fetch(options: Options) -> Source:
    given = options.kernel_src
    folder = _from_given(given, options.base) if given else _from_debian(options.base)
    return stock_of(Git(folder / "git"))


def stock_of(git: Git) -> Source:
    return Source(git, "base", _version(git("show", "base:Makefile")))
