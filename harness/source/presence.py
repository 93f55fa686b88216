# SPDX-License-Identifier: GPL-2.0
"""Find which of our patches a kernel tree has, by taking them back out of a copy of its files."""

from dataclasses import replace

from harness.source import files
from harness.source.changes import Change
from harness.source.files import Files


def _is_ours(tree: Files, name: str, creation: str) -> bool:
    """A file that has most of our lines is ours, with the user's edits in it."""
    if name not in tree:
        return False
    ours = set(files.attempt({}, creation).result[name].text.splitlines())
    return not ours or len(ours.intersection(tree[name].text.splitlines())) * 2 > len(ours)


def _take_out(tree: Files, change: Change) -> bool:
    if not all(_is_ours(tree, name, creation) for name, creation in change.new.items()):
        return False
    edits = "".join(change.edits.values())
    undone = files.attempt(tree, edits, reverse=True)
    if undone.misfits or edits and files.attempt(tree, edits).distance <= undone.distance:
        return False
    tree.update(undone.result)
    return True


def take_out(tree: Files, changes: list[Change]) -> dict[str, Change]:
    """By the id of each patch that was there, what puts it back. The files that it created stay."""
    return {change.patch.id: replace(change, new={}) for change in reversed(changes)
            if not change.patch.empty and _take_out(tree, change)}


def whole_topics(changes: list[Change], there: dict[str, Change]) -> list[str]:
    """The topics that lack none of the patches which they have in every selection."""
    lacking = {change.patch.topic for change in changes if change.patch.id not in there
               and not change.patch.empty and not change.patch.only_with}
    return list(dict.fromkeys(change.patch.topic for change in changes
                              if change.patch.id in there and change.patch.topic not in lacking))
