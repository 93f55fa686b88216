# SPDX-License-Identifier: GPL-2.0
"""The work tree: a git checkout of the series. Edits on neither side are ever overwritten."""

import json
import shutil
import tempfile
from pathlib import Path

from harness import apply, base, cache, save
from harness.errors import Error
from harness.source.git import Git, Source
from harness.source.patches import Series
from harness.steps import Step, say

# The commit and the series key at which the work tree and the repo last agreed.
SYNCED_HEAD = "refs/perf-continuity/synced"
SYNCED_KEY = "perf-continuity.series"
SYNCED_FILES = "perf-continuity.files"
OPERATIONS = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "BISECT_LOG")


class WorkTree:
    def __init__(self, folder: Path, series: Series) -> None:
        self.folder = folder
        self.series = series
        self.git = Git(folder)

    def exists(self) -> bool:
        if not self.folder.exists() or (self.folder.is_dir() and not any(self.folder.iterdir())):
            return False
        if not (self.folder / ".git").is_dir() or not self.git.resolve(SYNCED_HEAD):
            raise Error(f"{self.folder} exists, and `make tree` did not make it: set TREE")
        return True

    def _uncommitted(self) -> str:
        if any((self.folder / ".git" / name).exists() for name in OPERATIONS):
            return "a rebase, merge or bisection is in progress"
        return self.git.raw("status", "--short").rstrip()

    def unsaved(self) -> bool:
        return (self.git.resolve("HEAD") != self.git.resolve(SYNCED_HEAD)
                or bool(self._uncommitted()))

    def repo_changed(self) -> bool:
        return self.git("config", SYNCED_KEY) != self.series.key()

    def _has_caught_up(self) -> bool:
        """Whether the repo has only changed files of the first base that were edited here too.

        That is the way to carry over an edit which a patch of this series does not fit.
        """
        if not self.series.followed():
            return False
        then, now = json.loads(self.git("config", SYNCED_FILES)), self.series.file_keys()
        edited = self.git("diff", "--name-only", SYNCED_HEAD, "HEAD").splitlines()
        return all(file in edited for file, key in now.items() if then.get(file) != key)

    def _mark_synced(self, git: Git) -> None:
        git("config", SYNCED_KEY, self.series.key())
        git("config", SYNCED_FILES, json.dumps(self.series.file_keys()))
        git("update-ref", SYNCED_HEAD, "HEAD")

    def _diverged(self) -> Error:
        return Error(f"{self.folder} has unsaved edits, and the series in the repo has changed "
                     "too. Nothing was touched. Make a second tree with `make tree TREE=dir`, "
                     "cherry-pick your commits there, and `make save TREE=dir`")

    def _check_out(self, git: Git, source: Source) -> None:
        git("fetch", "-q", "--no-auto-gc", "--force", source.git.folder, source.revision,
            "refs/tags/base:refs/tags/base")
        git("checkout", "-q", "-B", "perf-continuity", source.git.resolve(source.revision))
        self._mark_synced(git)

    def make(self, stock: Source) -> None:
        if self.exists() and self.unsaved():
            if self.repo_changed():
                raise self._diverged()
            say(f"{self.folder} has unsaved edits and was left as it is")
            return
        source = apply.patched(stock, self.series)
        if self.exists():
            self._check_out(self.git, source)
        else:
            # Under another name until it is whole. The clone shares nothing with the cache
            # but hard links, so it outlives `make clean`.
            partial = self.folder.with_name(f".{self.folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            with Step("Checking out the work tree") as step:
                step.run(["git", "clone", "-q", "-n", stock.git.folder, partial])
                Git(partial)("remote", "remove", "origin")
                Git(partial)("config", "gc.auto", "0")
                self._check_out(Git(partial), source)
            partial.rename(self.folder)
        say(f"{self.folder}: Linux {stock.version} (tag 'base') and one commit a patch")

    def save(self) -> None:
        if not self.exists():
            raise Error(f"there is no work tree at {self.folder}: run `make tree`")
        if pending := self._uncommitted():
            raise Error(f"{self.folder} has edits that are in no commit:\n{pending}")
        if self.unsaved():
            if self.repo_changed() and not self._has_caught_up():
                raise self._diverged()
            save.save(self.git, self.series)
            self._mark_synced(self.git)
            say("Saved. Review the result with git status, and commit it")
        else:
            say("Nothing to save")

    def snapshot(self) -> Source:
        """The files as they are now, committed or not."""
        with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
            index = Path(scratch) / "index"
            shutil.copy2(self.folder / ".git/index", index)
            git = Git(self.folder, index)
            git("add", "-A")
            return Source(self.git, git("write-tree"), base.stock_of(self.git).version)
