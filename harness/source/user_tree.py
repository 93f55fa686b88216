# SPDX-License-Identifier: GPL-2.0
"""Patch a user's kernel tree in place, git or not: every file, or none."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import apply, base, cache
from harness.errors import Error
from harness.source.git import PLAIN, Git, Source, identity
from harness.source.patches import Series, mode
from harness.steps import output


def _excerpt(tree: Path, series: Series, scratch: Path) -> Source:
    """A repository of just those files of `tree` that the series touches, as they are now."""
    touched = {"Makefile", *(file for patch in series.load()
                             for file in (*patch.edits(), *patch.creates))}
    files = sorted(file for file in touched if (tree / file).is_file())
    output(["git", "init", "-q", "--bare", scratch / "git"], env=PLAIN)
    git = Git(scratch / "git")
    blobs = git("hash-object", "-w", "--no-filters", "--", *(tree / file for file in files))
    git("update-index", "--index-info", stdin="".join(
        f"{mode(tree / file)} {blob}\t{file}\n" for file, blob in zip(files, blobs.split())))
    git("tag", "base", git("commit-tree", "-m", "Excerpt", git("write-tree"), env=identity()))
    return base.stock_of(git)


def _make_parents(file: Path, undo: ExitStack) -> None:
    for folder in reversed(file.parents):
        if not folder.exists():
            folder.mkdir()
            undo.callback(folder.rmdir)


def _install(new: Path, target: Path, undo: ExitStack) -> None:
    """Rename, so that a file is never half written and its other hard links stay as they are."""
    _make_parents(target, undo)
    if target.exists():
        shutil.copymode(target, new)
        old = new.with_name(f"{new.name}.old")
        os.link(target, old)
        undo.callback(os.replace, old, target)
    else:
        undo.callback(target.unlink, missing_ok=True)
    os.replace(new, target)


def patch(tree: Path, series: Series) -> list[str]:
    """Returns the files that changed. After any error, or an interrupt, none has."""
    name = f"KERNEL_SRC={tree}"
    if not tree.is_dir():
        raise Error(f"{name} is not a directory: apply patches an unpacked tree in place")
    base.check(tree, name, series.base)

    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        try:
            result = apply.patched(_excerpt(tree, series, Path(scratch)), series)
        except Error as error:
            raise Error(f"{error}\nNothing in {tree} was changed") from None
        files = result.git("diff", "--name-only", "base", result.revision).splitlines()
        try:
            with tempfile.TemporaryDirectory(dir=tree, prefix=".apply") as staged, \
                    ExitStack() as undo:
                result.check_out(Path(staged))
                for file in files:
                    _install(Path(staged, file), (tree / file).resolve(), undo)
                undo.pop_all()
        except OSError as error:
            raise Error(f"{error}\nNothing in {tree} was changed") from None
    return files
