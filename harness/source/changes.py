# SPDX-License-Identifier: GPL-2.0
"""Turn stored patches into ordinary diffs, by working out what each new file starts as."""

from dataclasses import dataclass

from harness.errors import Error
from harness.source import index
from harness.source.index import LEAST_CONTEXT, Index
from harness.source.patches import Patch, Series, by_file


@dataclass(frozen=True)
class Change:
    patch: Patch
    new: dict[str, str]  # by file, the diffs that create it
    edits: dict[str, str]  # by file, the diff of one that is there before

    @property
    def diff(self) -> str:
        return "".join([*self.new.values(), *self.edits.values()])

    @property
    def files(self) -> set[str]:
        return {*self.new, *self.edits}


def _rewind(ours: Index, series: Series, patches: list[Patch], files: set[str]) -> None:
    """Add `files`, which the repo has as `patches` leave them, as they are created."""
    for patch in patches:
        for file in files.intersection(patch.creates):
            if not (series.repo / file).is_file():
                raise Error(f"{patch.path} creates {file}, which is not in the repo")
    ours.add(series.repo, files)
    for patch in reversed(patches):
        diff = "".join(part for file, part in by_file(patch.diff).items()
                       if file in files and file not in patch.creates)
        if diff and not ours.apply(diff, "--reverse", LEAST_CONTEXT):
            raise Error(f"{patch.path} cannot be taken back out of the repo's own files:\n"
                        f"{ours.misfits(diff, '--reverse')}\n"
                        "Undo that edit, and make it in a work tree: see `make tree`")


def created_by(patches: list[Patch]) -> set[str]:
    return {file for patch in patches for file in patch.creates}


def creations(series: Series) -> dict[str, str]:
    """For each new file of mainline or of this base, the diff that creates it."""
    mainline, own = series.mainline().load(), series.load()
    with index.scratch() as ours:
        _rewind(ours, series, mainline, created_by(mainline))
        _rewind(ours, series, own, created_by(own) - created_by(mainline))
        return by_file(ours.git.raw("diff", "--cached", "--no-renames"))


def of(patch: Patch, created: dict[str, str]) -> Change:
    """A backport's own version of a new file is mainline's, and then a second diff of it."""
    edits = by_file(patch.diff)
    new = {file: created[file] + edits.pop(file, "") for file in patch.creates}
    return Change(patch, new, edits)


def selected(series: Series) -> list[Change]:
    patches, created = series.selected(), creations(series)
    return [of(patch, created) for patch in patches]


def files(changes: list[Change]) -> set[str]:
    return {file for change in changes for file in change.files}
