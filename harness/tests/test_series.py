# SPDX-License-Identifier: GPL-2.0
"""Applying, editing, saving and building, on a source tree of a few lines."""

import contextlib
import io
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import apply, base, cache, debian, mail
from harness.build import Builder
from harness.errors import Error
from harness.git import identity
from harness.options import Options
from harness.patches import Series, write
from harness.steps import output
from harness.worktree import WorkTree

CORE = "kernel/events/core.c"
NEW = "kernel/events/new.c"
LINES = "".join(f"line {n}\n" for n in range(1, 30))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


class Case(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a b")))
        self.source, self.repo = self.top / "source", self.top / "repo"
        self.enterContext(mock.patch.dict(os.environ, CACHE=str(self.top / "cache"), BASE="6.12",
                                          KERNEL_SRC=str(self.source)))
        self.said = self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        write(self.source / "Makefile", "VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 1\n")
        write(self.source / ".gitignore", "/*\n!/debian/\n")
        write(self.source / CORE, LINES)
        write(self.repo / "patches/6.12/series", "")
        self.series = Series(self.repo, "6.12")
        self.tree = WorkTree(self.top / "tree", self.series)

    def stock(self):
        return base.fetch(Options.from_environment())

    def commit(self, subject, files):
        for name, text in files.items():
            write(self.tree.folder / name, text)
        self.tree.git("add", "-A")
        self.tree.git("commit", "-m", f"{subject}\n\nWhy.", env=identity())

    def save_three_patches(self):
        self.tree.make(self.stock())
        self.commit("Fix it", {CORE: LINES.replace("line 20\n", "fixed\n")})
        self.commit("Add a file", {NEW: "first\n"})
        self.commit("Extend it", {NEW: "first\nsecond\n"})
        self.tree.save()

    def save_afresh(self):
        """Through a new tree, with a commit that is new in nothing but its id."""
        shutil.rmtree(self.tree.folder)
        self.tree.make(self.stock())
        self.tree.git("commit", "--amend", "--no-edit", env=identity("else", "a@example.invalid"))
        self.tree.save()


class Saving(Case):
    def test_a_new_file_is_stored_whole_and_its_history_derived(self):
        self.save_three_patches()
        self.assertEqual((self.repo / NEW).read_text(), "first\nsecond\n")
        self.assertNotIn("first", (self.repo / "patches/common/add-a-file.patch").read_text())
        patched = apply.patched(self.stock(), self.series)
        self.assertEqual(patched.git("show", f"{patched.revision}~:{NEW}"), "first")

    def test_the_round_trip_changes_nothing_on_a_later_base(self):
        self.save_three_patches()
        listing = self.series.folder / "series"
        listing.write_text(f"# Fixes\n{listing.read_text()}")
        before = contents(self.repo)
        write(self.source / CORE, f"moved down\n{LINES}")
        self.save_afresh()
        self.assertEqual(contents(self.repo), before)

    def test_a_fix_that_the_base_gained_is_skipped_and_kept(self):
        self.save_three_patches()
        before = contents(self.repo)
        write(self.source / CORE, LINES.replace("line 20\n", "fixed\n"))
        self.save_afresh()
        self.assertIn("Skipping fix-it.patch", self.said.getvalue())
        self.assertEqual(contents(self.repo), before)

    def test_a_fix_that_the_base_gained_is_not_mailed(self):
        self.save_three_patches()
        listing = self.series.folder / "series"
        first, rest = listing.read_text().split(".patch\n", 1)
        listing.write_text(f"# Fixes\n{first}.patch\n\n# The rest\n{rest}")
        write(self.series.letter, "Subject\n\n@SECTIONS@\n")
        write(self.source / CORE, LINES.replace("line 20\n", "fixed\n"))
        folder = self.repo / "mail"
        patches = mail.write_series(apply.patched(self.stock(), self.series), self.series, folder)
        self.assertEqual([patch.name[:4] for patch in patches], ["0001", "0002"])
        self.assertIn("\n\n     1-2  The rest\n\n", (folder / "0000-cover-letter.txt").read_text())

    def test_a_mismatch_names_patch_and_hunk(self):
        self.save_three_patches()
        write(self.source / CORE, LINES.replace("line 20\n", "different\n"))
        with self.assertRaisesRegex(Error, rf"fix-it.patch does not apply.*\n  {CORE}: hunk @@"):
            apply.patched(self.stock(), self.series)

    def test_a_dropped_commit_takes_its_files_along(self):
        self.save_three_patches()
        self.tree.git("reset", "--hard", "HEAD~2")
        self.tree.save()
        self.assertEqual([file.name for file in sorted(contents(self.repo))],
                         ["fix-it.patch", "series"])


class Edits(Case):
    def test_unsaved_edits_are_built_and_never_overwritten(self):
        self.save_three_patches()
        write(self.tree.folder / "kernel/untracked.c", "mine\n")
        self.tree.make(self.stock())
        snapshot = self.tree.snapshot()
        self.assertEqual(snapshot.git("show", f"{snapshot.revision}:kernel/untracked.c"), "mine")
        with self.assertRaisesRegex(Error, "in no commit"):
            self.tree.save()

    def test_edits_on_both_sides_stop_both_ways(self):
        self.save_three_patches()
        self.commit("Mine", {CORE: "mine\n"})
        write(self.repo / NEW, "theirs\nfirst\nsecond\n")
        for action in (lambda: self.tree.make(self.stock()), self.tree.save):
            with self.assertRaisesRegex(Error, "Nothing was touched"):
                action()
        self.assertEqual((self.tree.folder / CORE).read_text(), "mine\n")
        self.assertIn("theirs", (self.repo / NEW).read_text())

    def test_a_strange_folder_is_left_alone(self):
        write(self.tree.folder / "precious", "")
        with self.assertRaisesRegex(Error, "did not make it"):
            self.tree.make(self.stock())

    def test_the_tree_outlives_the_cache(self):
        self.save_three_patches()
        cache.clean()
        self.assertEqual(len(self.tree.git.commits("HEAD")), 3)
        self.tree.git("fsck")


class Inputs(Case):
    def test_a_tarball_serves(self):
        output(["tar", "-C", self.top, "-czf", self.top / "linux.tgz", "source"])
        os.environ["KERNEL_SRC"] = str(self.top / "linux.tgz")
        self.assertEqual(self.stock().version, "6.12.1")

    def test_a_wrong_source_is_named(self):
        write(self.source / "Makefile", "VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 9\n")
        for path, message in ((self.source, "is Linux 6.1.9, but BASE is 6.12"),
                              (self.repo, "is not a Linux source tree"),
                              (self.source / CORE, "neither a directory nor a readable tarball")):
            os.environ["KERNEL_SRC"] = str(path)
            with self.assertRaisesRegex(Error, message):
                self.stock()

    def test_a_missing_package_is_named(self):
        with self.assertRaisesRegex(Error, "apt-get install no-such-package$"):
            debian.require(["dpkg", "no-such-package"], install=False)


class Interruptions(Case):
    def test_an_unfinished_artifact_is_not_used(self):
        def interrupted(into):
            write(into / "half", "")
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt):
            cache.artifact("kind", "key", interrupted)
        folder = cache.artifact("kind", "key", lambda into: write(into / "whole", ""))
        self.assertEqual(os.listdir(folder), ["whole"])

    def test_only_what_an_interrupted_build_wrote_is_built_again(self):
        builder = Builder(self.stock(), "checkout", "x86_64")
        with builder.objects("release", "First") as (_, objects):
            write(objects / "good.o", "")
            os.utime(objects / "good.o", (0, 0))
        with self.assertRaises(KeyboardInterrupt), builder.objects("release", "Second"):
            os.utime(objects / ".started", (1, 1))
            write(objects / "cut.o", "")
            raise KeyboardInterrupt
        with builder.objects("release", "Third"):
            self.assertEqual([file.name for file in objects.glob("*.o")], ["good.o"])

    def test_a_checkout_that_was_killed_recovers(self):
        folder = self.top / "checkout"
        write(folder / ".checkout-index.lock", "")
        self.stock().check_out(folder)
        self.assertEqual((folder / CORE).read_text(), LINES)
