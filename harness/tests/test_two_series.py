# SPDX-License-Identifier: GPL-2.0
"""The 7.3 series, which shares files and patches with the 6.12 one."""

import os
import shutil
from unittest import mock

from harness import apply
from harness.errors import Error
from harness.git import identity
from harness.patches import Series, write
from harness.tests.test_series import CORE, LINES, NEW, Case, contents
from harness.worktree import WorkTree

TEST = "tools/test.c"
EXTENDED = LINES + "added\n"
PORTED = EXTENDED.replace("line 5\n", "ported\n")


class TwoSeries(Case):
    def setUp(self):
        super().setUp()
        self.tree.make(self.stock())
        self.commit("Add a test", {TEST: "test\n"})
        self.commit("Add a file", {NEW: LINES})
        self.commit("Extend it", {NEW: EXTENDED, CORE: LINES + "call\n"})
        self.tree.save()
        self.first = contents(self.repo)

        self.old, self.mainline = self.tree, self.top / "mainline"
        write(self.mainline / "Makefile", "VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\n")
        write(self.mainline / CORE, "rewritten\n")
        write(self.repo / "patches/7.3/series", "")
        self.new = self.tree = WorkTree(self.top / "tree 7.3", Series(self.repo, "7.3"))
        self.new.make(self.new_stock())
        self.commit("Add a test", {TEST: "test\n"})
        self.commit("Add a file", {NEW: PORTED.removesuffix("added\n")})
        self.commit("Extend it", {NEW: PORTED, CORE: "rewritten\ncall\n"})
        self.new.save()

    def new_stock(self):
        with mock.patch.dict(os.environ, BASE="7.3", KERNEL_SRC=str(self.mainline)):
            return self.stock()

    def applied(self, file, back=0):
        source = apply.patched(self.new_stock(), self.new.series)
        return source.git.raw("show", f"{source.revision}~{back}:{file}")

    def amend(self, tree, files):
        for name, text in files.items():
            write(tree.folder / name, text)
        tree.git("commit", "-a", "--amend", "--no-edit", env=identity("else", "a@example.invalid"))
        tree.save()

    def assert_first_untouched(self):
        now = contents(self.repo)
        self.assertEqual({file: now.get(file) for file in self.first}, self.first)

    def test_a_patch_is_shared_or_carries_the_difference(self):
        self.assert_first_untouched()
        self.assertEqual((self.new.series.folder / "series").read_text().split(),
                         ["../common/add-a-test.patch", "add-a-file.patch", "extend-it.patch"])
        self.assertEqual(self.applied(NEW), PORTED)
        self.assertEqual(self.applied(NEW, back=1), PORTED.removesuffix("added\n"))

    def test_the_round_trip_changes_nothing(self):
        before = contents(self.repo)
        shutil.rmtree(self.new.folder)
        self.new.make(self.new_stock())
        self.amend(self.new, {})
        self.assertEqual(contents(self.repo), before)

    def test_editing_or_dropping_a_common_patch_leaves_the_first_series_alone(self):
        self.new.git("reset", "--hard", "HEAD~2")
        self.amend(self.new, {TEST: "changed\n"})
        self.assert_first_untouched()
        self.assertEqual(self.applied(TEST), "changed\n")

    def test_what_the_first_series_drops_stays_for_the_second(self):
        self.old.git("rebase", "--onto", "base", "HEAD~2", env=identity())
        self.old.save()
        self.assertEqual(self.applied(TEST), "test\n")

    def test_small_edits_to_a_shared_file_reach_the_second_series(self):
        def edited(text):
            return text.replace("line 2\n", "context\n").replace("added\n", "reworded\n")

        self.old.git("reset", "--hard", "HEAD~")
        self.amend(self.old, {NEW: edited(LINES)})
        self.tree = self.old
        self.commit("Extend it", {NEW: edited(EXTENDED), CORE: LINES + "call\n"})
        self.old.save()
        self.assertEqual(self.applied(NEW), edited(PORTED))
        self.assertEqual(self.applied(NEW, back=1), edited(PORTED).removesuffix("reworded\n"))

    def test_an_edit_that_clashes_is_named_and_can_be_carried_over(self):
        self.amend(self.old, {NEW: EXTENDED.replace("line 5\n", "clash\n")})
        with self.assertRaisesRegex(Error, rf"add-a-file.patch does not apply.*\n  {NEW}: hunk"):
            self.applied(NEW)
        # Saving the old file as it is would undo the edit.
        with self.assertRaisesRegex(Error, "Nothing was touched"):
            self.amend(self.new, {CORE: "unrelated\n"})
        self.amend(self.new, {NEW: PORTED.replace("ported\n", "ported clash\n")})
        self.assertIn("ported clash\n", self.applied(NEW))
