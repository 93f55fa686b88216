# SPDX-License-Identifier: GPL-2.0
"""A source with one more diff, or one less, to build a kernel that is not in the series."""

import tempfile
from dataclasses import replace
from pathlib import Path

from harness import cache
from harness.errors import Error
from harness.source.git import Git, Source


def with_diff(source: Source, diff: str, name: str, *flags: str) -> Source:
    """`flags` are git apply's, and `name` is for the error."""
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        git = Git(source.git.folder, Path(scratch, "index"))
        git("read-tree", source.revision)
        done = git.attempt("apply", "--cached", *flags, stdin=diff)
        if done.returncode:
            raise Error(f"{name} does not apply:\n{done.stderr}")
        return replace(source, revision=git("write-tree"))
