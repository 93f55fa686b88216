# SPDX-License-Identifier: GPL-2.0
"""A repo, a kernel of a few lines and a work tree, all on a path that has a space in it."""

import contextlib
import io
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import bases
from harness.errors import Error
from harness.source import apply, base
from harness.source.git import identity
from harness.source.patches import Series, write
from harness.source.worktree import WorkTree

MAINLINE, OLDER = bases.mainline().name, bases.default().name
CORE = "kernel/events/core.c"
NEW = "kernel/events/new.c"
LINES = "".join(f"\tline {n}\n" for n in range(1, 60))
TOPICS = """\
[stable]
cures = "Crashes"
alone = true
[one]
cures = "The first ill"
[two]
cures = "The second ill"
needs = ["one", "stable/fix-it.patch"]
[three]
cures = "The third ill"
"""


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def makefile(name):
    return "VERSION = {}\nPATCHLEVEL = {}\nSUBLEVEL = 1\n".format(*name.split("."))


class Kernel:
    """The stock source of one base, and its work tree."""

    def __init__(self, top, name, core=LINES):
        self.source = top / f"source {name}"
        write(self.source / "Makefile", makefile(name))
        write(self.source / ".gitignore", "/*\n!/debian/\n")
        write(self.source / CORE, core)
        self.repo, self.name, self.folder = top / "repo", name, top / f"tree {name}"
        self.git = self.tree.git

    @property
    def tree(self):
        return WorkTree(self.folder, self.series())

    def series(self, *asked):
        return Series(self.repo, self.name, asked)

    def stock(self):
        return base.fetch(self.series(), self.source)

    def make(self):
        self.tree.make(self.stock())

    def patched(self, *asked):
        return apply.patched(self.stock(), self.series(*asked))

    def applied(self, file, *asked, back=0):
        source = self.patched(*asked)
        return source.git.raw("show", f"{source.revision}~{back}:{file}")

    def commit(self, subject, files, trailers="", note=""):
        """A file is given as its text, or as a line and what takes its place."""
        for name, text in files.items():
            if isinstance(text, tuple):
                before = (self.folder / name).read_text()
                assert f"{text[0]}\n" in before
                text = before.replace(f"{text[0]}\n", f"{text[1]}\n")
            write(self.folder / name, text)
        self.git("add", "-A")
        note = note and f"[ {self.name}: {note} ]"
        self.git("commit", "--allow-empty", "-m", f"{subject}\n\nWhy.\n\n{note}\n\n{trailers}",
                 env=identity())

    def drop(self, count):
        self.git("reset", "--hard", f"HEAD~{count}")

    def save_afresh(self):
        """Through a new tree, with a commit that is new in nothing but its id."""
        shutil.rmtree(self.folder)
        self.make()
        self.git("commit", "--amend", "--no-edit", "--allow-empty",
                 env=identity("else", "a@example.invalid"))
        self.tree.save()


class Case(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a b")))
        self.repo, self.patches = self.top / "repo", self.top / "repo/patches"
        self.enterContext(mock.patch.dict(os.environ, CACHE=str(self.top / "cache"), BASE="",
                                          TOPIC="", CHECKOUT=""))
        self.said = self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        write(self.patches / "topics.toml", TOPICS)
        self.main = Kernel(self.top, MAINLINE)

    def save_three_patches(self):
        self.main.make()
        self.main.commit("Fix it", {CORE: ("line 20", "fixed")}, "Topic: stable")
        self.main.commit("Add a file", {NEW: "first\n"}, "Topic: one")
        self.main.commit("Extend it", {NEW: "first\nsecond\n"})
        self.main.tree.save()

    def save_four_topics(self):
        """The hunks of `two` and `three` are each in the other's context."""
        main = self.main
        main.make()
        main.commit("Fix it", {CORE: ("line 20", "fixed")}, "Topic: stable")
        main.commit("Fix more", {CORE: ("line 50", "fixed too")})
        main.commit("Add a file", {NEW: LINES}, "Topic: one")
        main.commit("Extend it", {NEW: ("line 9", "two"), CORE: ("line 30", "two")}, "Topic: two")
        main.commit("Cure a third", {CORE: ("line 33", "three")}, "Topic: three")
        main.commit("Use the file", {NEW: ("line 40", "three")}, "With: one")
        main.tree.save()

    def listing(self, topic):
        return (self.patches / topic / "series").read_text().splitlines()[1:]

    def assert_not_saved(self, kernel, message):
        before = contents(self.repo)
        with self.assertRaisesRegex(Error, message):
            kernel.tree.save()
        self.assertEqual(contents(self.repo), before)
