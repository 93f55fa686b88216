# SPDX-License-Identifier: GPL-2.0
"""The work tree: a git checkout of the series. Edits on neither side are ever overwritten."""

import shutil
import tempfile
from pathlib import Path

from harness import cache
from harness.errors import Error
from harness.source import apply, base, changes, save, trailers
from harness.source.git import Git, Source, user_identity
from harness.source.patches import Patch, Series
from harness.steps import Step, say

# The commit and the series key at which the work tree and the repo last agreed.
SYNCED_HEAD = "refs/perf-continuity/synced"
SYNCED_KEY = "perf-continuity.series"
OPERATIONS = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "BISECT_LOG")


def _mail(patch: Patch, diff: str) -> str:
    who = user_identity()
    subject, _, body = trailers.added(patch).partition("\n\n")
    return (f"From {'0' * 40} Mon Sep 17 00:00:00 2001\n"
            f"From: {who['GIT_AUTHOR_NAME']} <{who['GIT_AUTHOR_EMAIL']}>\nSubject: {subject}\n"
            f"Content-Type: text/plain; charset=UTF-8\n\n{body}"
            + (f"---\n{diff}" if diff else ""))


class WorkTree:
    """It always holds all topics."""

    def __init__(self, folder: Path, series: Series) -> None:
        self.folder = folder
        self.series = Series(series.repo, series.base)
        self.git = Git(folder)

    def exists(self) -> bool:
        if not self.folder.exists() or (self.folder.is_dir() and not any(self.folder.iterdir())):
            return False
        if not (self.folder / ".git").is_dir() or not self.git.resolve(SYNCED_HEAD):
            raise Error(f"{self.folder} exists, and `make tree` did not make it: set TREE")
        return True

    def _uncommitted(self) -> str:
        if any((self.folder / ".git" / name).exists() for name in OPERATIONS):
            return "git am, a rebase, a merge or a bisection is in progress"
        return self.git.raw("status", "--short").rstrip()

    def unsaved(self) -> bool:
        return (self.git.resolve("HEAD") != self.git.resolve(SYNCED_HEAD)
                or bool(self._uncommitted()))

    def _key(self) -> str:
        return apply.key(changes.selected(self.series))

    def repo_changed(self) -> bool:
        return self.git("config", SYNCED_KEY) != self._key()

    def _how_to_go_on(self) -> str:
        return (f"{self.folder} is stopped in git am, which holds the rest of the series. There:\n"
                "  git am --show-current-patch=diff | git apply --reject\n"
                "  (make the changes of each *.rej file by hand, and delete it)\n"
                "  git add -A && git am --continue --empty=keep\n"
                "When all are in, run `make save`. To give up, run git am --abort")

    def _check_not_stopped(self) -> None:
        if (self.folder / ".git/rebase-apply/applying").exists():
            raise Error(self._how_to_go_on())

    def _mark_synced(self, git: Git) -> None:
        git("config", SYNCED_KEY, self._key())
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

    def _fill(self, source: Source) -> None:
        if self.exists():
            self._check_out(self.git, source)
        else:
            # Under another name until it is whole. The clone shares nothing with the cache
            # but hard links, so it outlives `make clean`.
            partial = self.folder.with_name(f".{self.folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            with Step("Checking out the work tree") as step:
                step.run(["git", "clone", "-q", "-n", source.git.folder, partial])
                Git(partial)("remote", "remove", "origin")
                Git(partial)("config", "gc.auto", "0")
                self._check_out(Git(partial), source)
            partial.rename(self.folder)

    def make(self, stock: Source) -> None:
        if self.exists() and self.unsaved():
            self._check_not_stopped()
            if self.repo_changed():
                raise self._diverged()
            say(f"{self.folder} has unsaved edits and was left as it is")
            return
        try:
            self._fill(apply.patched(stock, self.series))
        except apply.Conflict as conflict:
            self._fill(conflict.reached)
            self.git.attempt("am", "--keep", "--empty=keep", env=user_identity(),
                             stdin="".join(_mail(*each) for each in conflict.rest))
            raise Error(f"{conflict}\n{self._how_to_go_on()}") from None
        say(f"{self.folder}: Linux {stock.version} (tag 'base') and one commit a patch")

    def save(self) -> None:
        if not self.exists():
            raise Error(f"there is no work tree at {self.folder}: run `make tree`")
        base.base_of(self.folder, str(self.folder), self.series.base)
        self._check_not_stopped()
        if pending := self._uncommitted():
            raise Error(f"{self.folder} has edits that are in no commit:\n{pending}")
        if self.unsaved():
            if self.repo_changed():
                raise self._diverged()
            save.save(self.git, self.series)
            self._mark_synced(self.git)
            say("Saved. Review the result with git status, and commit it")
        else:
            say("Nothing to save")

    def snapshot(self) -> Source:
        """The files as they are now, committed or not."""
        self._check_not_stopped()
        with tempfile.TemporaryDirectory(dir=cache.part("tmp")) as scratch:
            index = Path(scratch) / "index"
            shutil.copy2(self.folder / ".git/index", index)
            git = Git(self.folder, index)
            git("add", "-A")
            return Source(self.git, git("write-tree"), base.stock_of(self.git).version)
