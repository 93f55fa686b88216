# SPDX-License-Identifier: GPL-2.0
"""A source with one more diff, or one less, to build a kernel that is not in the series."""

import tempfile
from dataclasses import replace
from pathlib import Path

from harness import cache
from harness.errors import Error
from harness.source import files
from harness.source.git import Git, Source
from harness.source.patches import by_file


def with_diff(source: Source, diff: str, name: str, reverse: bool = False) -> Source:
    """`name` is for the error. Any text before the first file is passed over."""
    diff = diff[diff.find("diff --git "):]
    done = files.attempt(files.in_revision(source.git, source.revision, by_file(diff)), diff,
                         reverse)
    if done.misfits:
        raise Error(f"{name} does not apply:\n{done.complaint()}")
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
        git = Git(source.git.folder, Path(scratch, "index"))
        git("read-tree", source.revision)
        for path, file in done.result.items():
            blob = git("hash-object", "-w", "--stdin", stdin=file.text)
            git("update-index", "--add", "--cacheinfo", file.mode, blob, path)
        return replace(source, revision=git("write-tree"))
