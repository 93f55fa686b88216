# SPDX-License-Identifier: GPL-2.0
"""A scratch git index of just the files that some patches touch, which is quick to patch."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from harness import cache
from harness.source.git import PLAIN, Git
from harness.source.patches import by_file
from harness.steps import output

# Near another topic's hunks, and on another base, only the inner context can be expected to match.
LEAST_CONTEXT = "-C1"


class Fit(Enum):
    APPLIED = auto()
    THERE_ALREADY = auto()
    CONFLICT = auto()


def mode(path: Path) -> str:
    return "100755" if path.stat().st_mode & 0o100 else "100644"


class Index:
    def __init__(self, git: Git) -> None:
        self.git = git

    def load(self, revision: str, files: Iterable[str]) -> None:
        """Hold only those of `files` that `revision` has."""
        self.git("read-tree", "--empty")
        if paths := sorted(files):
            self.git("update-index", "--index-info",
                     stdin=self.git.raw("ls-tree", "-r", revision, "--", *paths))

    def add(self, folder: Path, files: Iterable[str]) -> None:
        """Add those of `files` that `folder` has."""
        paths = sorted(file for file in files if (folder / file).is_file())
        blobs = self.git("hash-object", "-w", "--no-filters", "--",
                         *(folder.absolute() / file for file in paths)).split()
        self.git("update-index", "--index-info", stdin="".join(
            f"{mode(folder / file)} {blob}\t{file}\n" for file, blob in zip(paths, blobs)))

    def entries(self) -> dict[str, str]:
        """Each file's mode and blob."""
        listing = self.git("ls-files", "--format=%(path)\t%(objectmode) %(objectname)")
        return dict(line.split("\t") for line in listing.splitlines())

    def apply(self, diff: str, *options: str) -> bool:
        return not self.git.attempt("apply", "--cached", "--allow-empty", *options,
                                    stdin=diff).returncode

    def take(self, diff: str) -> Fit:
        """Only the whole context may show that a change is there, lest a fix be dropped."""
        if self.apply(diff):
            return Fit.APPLIED
        if self.apply(diff, "--reverse", "--check"):
            return Fit.THERE_ALREADY
        return Fit.APPLIED if self.apply(diff, LEAST_CONTEXT) else Fit.CONFLICT

    def misfits(self, diff: str, *options: str) -> str:
        """Git names a failed hunk by its file and first line; give the hunk's own header."""
        complaint = self.git.attempt("apply", "--cached", "--check", LEAST_CONTEXT, *options,
                                     stdin=diff).stderr
        hunks = []
        for file, line in re.findall(r"patch failed: (\S+):(\d+)", complaint):
            header = re.search(rf"^@@ (-{line}\b|\S+ \+{line}\b).*", by_file(diff)[file],
                               re.MULTILINE)
            hunks.append(f"  {file}: hunk {header[0] if header else f'at line {line}'}")
        hunks += [f"  {file}: {problem}" for file, problem in
                  re.findall(r"^error: (\S+): (.*) in index$", complaint, re.MULTILINE)]
        return "\n".join(hunks) or complaint.rstrip()


@contextmanager
def scratch(repository: Git | None = None) -> Iterator[Index]:
    """An empty index, in `repository` or else in one of its own."""
    with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as folder:
        if not repository:
            output(["git", "init", "-q", "--bare", "--template=", folder], env=PLAIN)
        yield Index(Git(repository.folder if repository else Path(folder), Path(folder, "index")))
