# SPDX-License-Identifier: GPL-2.0
"""The stock source, from Debian or KERNEL_SRC, as a git repository in the cache."""

import os
import re
import shutil
import tarfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness import bases, cache, debian
from harness.bases import Base
from harness.errors import Error
from harness.source import changes, presence
from harness.source.files import in_folder
from harness.source.git import PLAIN, Git, Source, identity
from harness.source.patches import Series
from harness.steps import Step, output

# Debian's source ends its .gitignore with a rule that would hide every new file.
DEBIAN_IGNORES = re.compile(r"^/\*\n(!.*\n)*", re.MULTILINE)


def _version(makefile: str) -> str:
    fields = dict(re.findall(r"^(VERSION|PATCHLEVEL|SUBLEVEL) = (\d+)$", makefile, re.MULTILINE))
    return ".".join(fields.values()) if len(fields) == 3 else ""


def base_of(tree: Path, name: str, expected: str | None) -> str:
    """The base that an unpacked tree is a release of."""
    makefile = tree / "Makefile"
    version = _version(makefile.read_text(errors="replace")) if makefile.is_file() else ""
    if not version or not (tree / "kernel/events/core.c").is_file():
        raise Error(f"{name} is not a Linux source tree: it needs Linux's top Makefile "
                    "and kernel/events/core.c")
    base = version.rpartition(".")[0]
    if base not in bases.every():
        raise Error(f"{name} is Linux {version}, but the series is for: {', '.join(bases.every())}")
    if expected and base != expected:
        raise Error(f"{name} is Linux {version}, not {expected}: set BASE={base}")
    return base


def _check_stock(tree: Path, name: str, series: Series) -> None:
    """A release may have gained some of our fixes, but no file of ours, nor a topic of several."""
    base_of(tree, name, series.base)
    everything = changes.selected(Series(series.repo, series.base))
    there = presence.take_out(in_folder(tree, changes.names(everything)), everything)
    sizes = Counter(change.patch.topic for change in there.values())
    ours = [topic for topic in presence.whole_topics(everything, there) if sizes[topic] > 1]
    ours = ours or [file for change in everything for file in change.new if (tree / file).exists()]
    if ours:
        raise Error(f"{name} already carries this series ({', '.join(ours)}); "
                    "a stock tree is needed")


def _import(name: str, into: Path, unpack: Callable[[Step, Path], None], force: bool) -> None:
    """Unless `force`, what the tree's .gitignore hides is taken for a product of a build."""
    files, repo = into / "files", into / "git"
    with Step(f"Importing {name}") as step:
        unpack(step, files)
        ignores = files / ".gitignore"
        if ignores.exists():
            ignores.write_text(DEBIAN_IGNORES.sub("", ignores.read_text()))
        step.run(["git", "init", "-q", "--bare", repo], env=PLAIN)
        everything = ["--force"] if force else []
        step.run(["git", f"--git-dir={repo}", f"--work-tree={files}", "-c", "core.compression=1",
                  "-c", "core.bigFileThreshold=1", "add", *everything, "."], files, PLAIN)
        git = Git(repo)
        message = f"Linux {_version((files / 'Makefile').read_text())}"
        git("tag", "base", git("commit-tree", "-m", message, git("write-tree"),
                               env=identity(date="2000-01-01T00:00:00Z")))
        shutil.rmtree(files)


def _untar(step: Step, tarball: Path, files: Path) -> None:
    files.mkdir()
    step.run(["tar", "-xf", tarball, "-C", files, "--strip-components=1"])


def _fingerprint(origin: Path) -> str:
    """Changes when the tarball, or any file of the tree, is written."""
    return output(["find", origin, "-name", ".git", "-prune", "-o", "!", "-type", "d",
                   "-printf", "%p %s %C@\n"])


def _from_given(given: Path, series: Series) -> Path:
    name = f"KERNEL_SRC={given}"
    if given.is_dir():
        base_of(given, name, series.base)
    elif not given.exists():
        raise Error(f"{name} does not exist")
    elif not os.access(given, os.R_OK) or not tarfile.is_tarfile(given):
        raise Error(f"{name} is neither a directory nor a readable tarball")

    def unpack(step: Step, files: Path) -> None:
        if given.is_dir():
            _check_stock(given, name, series)
            shutil.copytree(given, files, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        else:
            _untar(step, given, files)
            _check_stock(files, name, series)

    return cache.artifact("base", cache.key(series.base, ascii(_fingerprint(given))),
                          lambda into: _import(name, into, unpack, force=not given.is_dir()))


def _from_debian(base: Base) -> Path:
    name = base.source or f"{base.package} {debian.version(base.package, base.suite)}"

    def unpack(step: Step, files: Path) -> None:
        if base.source:
            debian.source(base.source, files, base.suite)
            step.run(["rm", "-rf", files / "debian", files / ".pc"])
        else:
            package = debian.download(base.package, base.suite)
            _untar(step, package / f"usr/src/{base.package}.tar.xz", files)
        base_of(files, name, base.name)

    return cache.artifact("base", cache.key(name),
                          lambda into: _import(name, into, unpack, force=True))


def fetch(series: Series, given: Path | None) -> Source:
    folder = _from_given(given, series) if given else _from_debian(bases.every()[series.base])
    return stock_of(Git(folder / "git"))


def stock_of(git: Git) -> Source:
    return Source(git, "base", _version(git("show", "base:Makefile")))
