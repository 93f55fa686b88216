# SPDX-License-Identifier: GPL-2.0
"""Turn the stored series into one commit a patch, on top of the stock source."""

import re
import tempfile
from pathlib import Path

from harness import cache
from harness.errors import Error
from harness.source.git import Git, Source, user_identity
from harness.source.patches import Patch, Series, mode
from harness.steps import say


def _mismatch(patch: Patch, complaint: str, target: str) -> Error:
    """Git names a failed hunk by its file and first line; add the hunk's own header."""
    hunks = []
    for file, line in re.findall(r"patch failed: (\S+):(\d+)", complaint):
        section = patch.diff.partition(f"diff --git a/{file} ")[2]
        header = re.search(rf"^@@ (-{line}\b|\S+ \+{line}\b).*", section, re.MULTILINE)
        hunks.append(f"  {file}: hunk {header[0] if header else f'at line {line}'}")
    return Error(f"{patch.name} does not apply to {target}:\n" + ("\n".join(hunks) or complaint))


def _apply_to_ours(git: Git, patch: Patch, diffs: list[str], *options: str) -> None:
    """Apply the first of `diffs` that fits, or else the first whose inner context does."""
    for context in ("-C3", "-C1"):
        for diff in diffs:
            done = git.attempt("apply", "--cached", *options, context, stdin=diff)
            if not done.returncode:
                return
    raise _mismatch(patch, git.attempt("apply", "--cached", *options, stdin=diffs[0]).stderr,
                    "the repo's own files" + (", in reverse" if options else ""))


def _own_files(git: Git, series: Series, patches: list[Patch]) -> list[str]:
    """For each patch, index entries of our files as it leaves them.

    They come from the repo's, by undoing the patches from the last. A line that a patch added may
    since have been edited in the series that this one follows. The patch of the same subject
    there has the new text.
    """
    ours = [file for patch in patches for file in patch.creates]
    blobs = git("hash-object", "-w", "--no-filters", "--stdin-paths",
                stdin="".join(f"{series.repo / file}\n" for file in ours)).split()
    git("update-index", "--index-info", stdin="".join(
        f"{mode(series.repo / file)} {blob}\t{file}\n" for file, blob in zip(ours, blobs)))
    for patch in patches:
        for file, diff in patch.edits().items():
            if file in patch.creates:
                _apply_to_ours(git, patch, [diff])

    twins = {patch.subject: patch.edits() for patch in series.followed()}
    states = []
    for patch in reversed(patches):
        extended = {file: diff for file, diff in patch.edits().items()
                    if file in ours and file not in patch.creates}
        touched = [*patch.creates, *extended]
        states.append(git.raw("ls-files", "-s", "--", *touched) if touched else "")
        for file, diff in extended.items():
            twin = twins.get(patch.subject, {}).get(file)
            _apply_to_ours(git, patch, [diff, twin] if twin else [diff], "--reverse")
    return states[::-1]


def _commit(stock: Source, series: Series, scratch: Path) -> str:
    patches = series.load()
    ours = {file for patch in patches for file in patch.creates}
    states = _own_files(Git(stock.git.folder, scratch / "ours"), series, patches)
    git = Git(stock.git.folder, scratch / "all")
    git("read-tree", "base")
    head, who = git("rev-parse", "base^{commit}"), user_identity()
    for patch, state in zip(patches, states):
        if patch.creates and (taken := git("ls-files", "--", *patch.creates)):
            raise Error(f"{patch.name} creates {taken}, which Linux {stock.version} has")
        if state:
            git("update-index", "--index-info", stdin=state)
        diff = "".join(part for file, part in patch.edits().items() if file not in ours)
        if diff and (done := git.attempt("apply", "--cached", stdin=diff)).returncode:
            # A fix that the base has gained stays as an empty commit, so that saving keeps it.
            if git.attempt("apply", "--cached", "--reverse", "--check", stdin=diff).returncode:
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
