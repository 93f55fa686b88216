# SPDX-License-Identifier: GPL-2.0
"""Turn the stored series into one commit a patch, on top of the stock source."""

import re
import tempfile
from pathlib import Path

from . import cache
from .errors import Error
from .git import Git, Source, user_identity
from .patches import Patch, Series, mode
from .steps import say


def _mismatch(patch: Patch, complaint: str, target: str) -> Error:
    """Git names a failed hunk by its file and first line; add the hunk's own header."""
    hunks = []
    for file, line in re.findall(r"patch failed: (\S+):(\d+)", complaint):
        section = patch.diff.partition(f"diff --git a/{file} ")[2]
        header = re.search(rf"^@@ (-{line}\b|\S+ \+{line}\b).*", section, re.MULTILINE)
        hunks.append(f"  {file}: hunk {header[0] if header else f'at line {line}'}")
    return Error(f"{patch.name} does not apply to {target}:\n" + ("\n".join(hunks) or complaint))


def _first_states(git: Git, series: Series, patches: list[Patch]) -> dict[str, str]:
    """Index entries of our files as they are created: the repo's, less what later patches add."""
    ours = [file for patch in patches for file in patch.creates]
    blobs = git("hash-object", "-w", "--no-filters", "--stdin-paths",
                stdin="".join(f"{series.repo / file}\n" for file in ours)).split()
    git("update-index", "--index-info", stdin="".join(
        f"{mode(series.repo / file)} {blob}\t{file}\n" for file, blob in zip(ours, blobs)))
    for patch in reversed(patches):
        if extended := [f"--include={file}" for file in patch.edits() if file in ours]:
            done = git.attempt("apply", "--cached", "--reverse", *extended, stdin=patch.diff)
            if done.returncode:
                raise _mismatch(patch, done.stderr, "the repo's own files, in reverse")
    return {entry.partition("\t")[2]: entry for entry in git("ls-files", "-s").splitlines()}


def _commit(stock: Source, series: Series, scratch: Path) -> str:
    patches = series.load()
    created = _first_states(Git(stock.git.folder, scratch / "ours"), series, patches)
    git = Git(stock.git.folder, scratch / "all")
    git("read-tree", "base")
    head, who = git("rev-parse", "base^{commit}"), user_identity()
    for patch in patches:
        if patch.creates:
            if taken := git("ls-files", "--", *patch.creates):
                raise Error(f"{patch.name} creates {taken}, which Linux {stock.version} has")
            git("update-index", "--index-info",
                stdin="".join(f"{created[file]}\n" for file in patch.creates))
        if patch.diff and (done := git.attempt("apply", "--cached", stdin=patch.diff)).returncode:
            # A fix that the base has gained stays as an empty commit, so that saving keeps it.
            if git.attempt("apply", "--cached", "--reverse", "--check",
                           stdin=patch.diff).returncode:
                raise _mismatch(patch, done.stderr, f"Linux {stock.version}")
            say(f"Skipping {patch.name}: Linux {stock.version} has it already")
        head = git("commit-tree", "-p", head, git("write-tree"), stdin=f"{patch.message}\n",
                   env=who)
    return head


def patched(stock: Source, series: Series) -> Source:
    ref = f"refs/series/{cache.key(series.key(), str(user_identity()))}"
    with cache.lock("series"):
        if not stock.git.resolve(ref):
            with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
                stock.git("update-ref", ref, _commit(stock, series, Path(scratch)))
    return Source(stock.git, ref, stock.version)
