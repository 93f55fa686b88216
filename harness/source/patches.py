# SPDX-License-Identifier: GPL-2.0
"""The series as the repo stores it: patches/<base>/series, the patch files and our new files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from harness import cache
from harness.errors import Error
from harness.options import BASES, SERIES_BASE

CREATES = "Creates: "


@dataclass
class Patch:
    """A patch file is its message, `---`, a Creates: line for each new file, and a diff.

    A diff of a file that the same patch creates is how that file differs from the repo's at the
    end of this series.
    """

    name: str  # as the series file has it, relative to that file
    message: str
    creates: list[str]
    diff: str
    heading: list[str] = field(default_factory=list)  # the comments above it in the series file

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    def text(self) -> str:
        creates = "".join(f"{CREATES}{path}\n" for path in self.creates)
        return f"{self.message}\n---\n{creates}" + (f"\n{self.diff}" if self.diff else "")

    def edits(self) -> dict[str, str]:
        """The diff, by file."""
        parts = re.split(r"^(?=diff --git a/)", self.diff, flags=re.MULTILINE)
        return {part.split()[2].removeprefix("a/"): part for part in parts if part}


def read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="surrogateescape"))


@dataclass(frozen=True)
class Series:
    repo: Path
    base: str

    @property
    def folder(self) -> Path:
        return self.repo / "patches" / self.base

    @property
    def letter(self) -> Path:
        return self.folder / "cover-letter.txt"

    def others(self) -> list[Patch]:
        """The patches of the other bases, some of whose files this series shares."""
        return [patch for base in BASES if base != self.base
                if (other := Series(self.repo, base)).folder.exists() for patch in other.load()]

    def followed(self) -> list[Patch]:
        """The patches of the first base, whose files this series may use but not write."""
        return [] if self.base == SERIES_BASE else Series(self.repo, SERIES_BASE).load()

    def _patch(self, name: str, heading: list[str]) -> Patch:
        path = self.folder / name
        if not path.is_file():
            raise Error(f"{self.folder / 'series'} lists {name}, which does not exist")
        head, marker, diff = read(path).partition("\ndiff --git ")
        message, separator, creates = head.rpartition("\n---\n")
        if not separator:
            raise Error(f"{path} has no '---' line after its message")
        files = [line.removeprefix(CREATES) for line in creates.splitlines() if line]
        for file in files:
            if not (self.repo / file).is_file():
                raise Error(f"{name} creates {file}, which is not in the repo")
        return Patch(name, message, files, marker[1:] + diff, heading)

    def load(self) -> list[Patch]:
        patches: list[Patch] = []
        heading: list[str] = []
        for line in read(self.folder / "series").splitlines():
            if line.strip() and not line.startswith("#"):
                patches.append(self._patch(line.strip(), heading))
                heading = []
            else:
                heading.append(line)
        return patches

    def key(self) -> str:
        """Changes with anything that changes the patched source or a message."""
        inputs: list[str | Path] = []
        for patch in self.load():
            inputs.append(self.folder / patch.name)
            for file in patch.creates:
                inputs += [self.repo / file, mode(self.repo / file)]
        return cache.key(*inputs)

    def file_keys(self) -> dict[str, str]:
        """The same for each new file, and under "" for the patches."""
        patches = self.load()
        return {"": cache.key(*(self.folder / patch.name for patch in patches)),
                **{file: cache.key(self.repo / file)
                   for patch in patches for file in patch.creates}}


def mode(path: Path) -> str:
    return "100755" if path.stat().st_mode & 0o100 else "100644"
