# SPDX-License-Identifier: GPL-2.0
"""Find which of our patches a kernel tree has, by taking them back out of a copy of its files."""

from dataclasses import replace

from harness.source.changes import Change
from harness.source.index import LEAST_CONTEXT, Index


def _is_ours(files: Index, file: str, creation: str) -> bool:
    """A file that has most of our lines is ours, with the user's edits in it."""
    shown = files.git.attempt("cat-file", "blob", f":{file}")
    ours = {line[1:] for line in creation.splitlines()
            if line.startswith("+") and not line.startswith("+++ b/")}
    return not shown.returncode and (
        not ours or len(ours.intersection(shown.stdout.splitlines())) * 2 > len(ours))


def _take_out(files: Index, change: Change) -> bool:
    if not all(_is_ours(files, file, creation) for file, creation in change.new.items()):
        return False
    edits = "".join(change.edits.values())
    if not edits:
        return True
    if not files.apply(edits, "--reverse", "--check", LEAST_CONTEXT):
        return False
    # Little context is weak evidence: it does not count against a patch that fits as a whole.
    return files.apply(edits, "--reverse") or (
        not files.apply(edits, "--check") and files.apply(edits, "--reverse", LEAST_CONTEXT))


def take_out(files: Index, changes: list[Change]) -> dict[str, Change]:
    """By the id of each patch that was there, what puts it back. The files that it created stay."""
    return {change.patch.id: replace(change, new={}) for change in reversed(changes)
            if not change.patch.empty and _take_out(files, change)}


def whole_topics(changes: list[Change], there: dict[str, Change]) -> list[str]:
    """The topics that lack none of the patches which they have in every selection."""
    lacking = {change.patch.topic for change in changes if change.patch.id not in there
               and not change.patch.empty and not change.patch.only_with}
    return list(dict.fromkeys(change.patch.topic for change in changes
                              if change.patch.id in there and change.patch.topic not in lacking))
