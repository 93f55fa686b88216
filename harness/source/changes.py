# SPDX-License-Identifier: GPL-2.0
"""Turn stored patches into ordinary diffs, by working out what each new file starts as."""

from dataclasses import dataclass

from harness.errors import Error
from harness.source import files
from harness.source.files import Files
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
    def names(self) -> set[str]:
        return {*self.new, *self.edits}


def created_by(patches: list[Patch]) -> set[str]:
    return {file for patch in patches for file in patch.creates}


def _rewound(series: Series, patches: list[Patch], names: set[str]) -> Files:
    """The repo has these files as `patches` leave them. This is how they are created."""
    ours = files.in_folder(series.repo, names)
    for patch in patches:
        for name in names.intersection(patch.creates) - set(ours):
            raise Error(f"{patch.path} creates {name}, which is not in the repo")
    for patch in reversed(patches):
        diff = "".join(part for name, part in by_file(patch.diff).items()
                       if name in names and name not in patch.creates)
        if (undone := files.attempt(ours, diff, reverse=True)).misfits:
            raise Error(f"{patch.path} cannot be taken back out of the repo's own files:\n"
                        f"{undone.complaint()}\n"
                        "Undo that edit, and make it in a work tree: see `make tree`")
        ours.update(undone.result)
    return ours


def new_files(series: Series) -> Files:
    """Those of mainline and of this base, as they are created."""
    mainline, own = series.mainline().load(), series.load()
    return (_rewound(series, mainline, created_by(mainline))
            | _rewound(series, own, created_by(own) - created_by(mainline)))


def of(patch: Patch, created: Files) -> Change:
    """A backport's own version of a new file is mainline's, and then a second diff of it."""
    edits = by_file(patch.diff)
    new = {name: created[name].creation(name) + edits.pop(name, "") for name in patch.creates}
    return Change(patch, new, edits)


def selected(series: Series) -> list[Change]:
    patches, created = series.selected(), new_files(series)
    return [of(patch, created) for patch in patches]


def names(changes: list[Change]) -> set[str]:
    """Of all the files that they touch."""
    return {name for change in changes for name in change.names}
