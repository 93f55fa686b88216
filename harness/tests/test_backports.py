# SPDX-License-Identifier: GPL-2.0
"""The series of an older base, which shares files and patches with mainline's."""

import re

from harness.errors import Error
from harness.source import backports, mail, overview
from harness.source.git import identity
from harness.source.patches import write
from harness.source.worktree import WorkTree
from harness.tests.small import CORE, LINES, NEW, OLDER, Case, Kernel, contents

OWN = "kernel/events/old.c"
PORTED = LINES.replace("line 5\n", "ported\n")


class Backports(Case):
    def setUp(self):
        super().setUp()
        # Its core.c differs in the context of one patch, and in a line that another changes.
        self.old = Kernel(self.top, OLDER, LINES.replace("line 17\n", "old\n")
                          .replace("line 40\n", "older\n"))
        self.old.make()
        self.main.make()
        self.main.commit("Fix it", {CORE: ("line 20", "fixed")}, "Topic: stable")
        self.main.commit("Add a file", {NEW: LINES}, "Topic: one")
        self.main.commit("Extend it", {NEW: ("line 30", "more")})
        self.main.commit("Fix what is new", {CORE: ("line 50", "new")})
        self.main.commit("Call it", {CORE: ("line 40", "call")}, "Topic: two")
        self.main.tree.save()
        self.first = contents(self.repo)

        self.old.tree._mark_synced(self.old.git)
        self.old.commit("Fix it", {CORE: ("line 20", "fixed")}, "Topic: stable")
        self.old.commit("Add a file", {NEW: PORTED}, "Topic: one", note="no line 5")
        self.old.commit("Catch up", {OWN: "a\n"})
        self.old.commit("Catch up more", {OWN: "a\nb\n"})
        self.old.commit("Extend it", {NEW: ("line 30", "more")})
        self.old.commit("Fix what is new", {}, note="it has no such code")
        self.old.commit("Call it", {CORE: ("older", "call")}, "Topic: two", note="older line")
        self.old.tree.save()

    def files(self):
        return {str(file.relative_to(self.patches)): file.read_bytes()
                for file in self.patches.glob(f"*/{OLDER}/*")}

    def change_the_last_original(self, subject="Call it", trailers="Topic: two"):
        self.main.drop(1)
        self.main.commit(subject, {CORE: ("line 40", "call twice")}, trailers)
        self.main.tree.save()

    def test_a_patch_is_stored_once_unless_it_differs(self):
        self.assertEqual(set(self.files()), {f"two/{OLDER}/call-it.patch", *(
            f"one/{OLDER}/{name}.patch"
            for name in ("add-a-file", "catch-up", "catch-up-more", "fix-what-is-new"))})
        self.assertEqual(self.listing("one"), [
            "add-a-file.patch", f"{OLDER}/catch-up.patch", f"{OLDER}/catch-up-more.patch",
            "extend-it.patch", "fix-what-is-new.patch"])
        self.assertEqual([file.name for file, text in self.first.items()
                          if file.read_bytes() != text], ["series"])
        self.assertEqual(backports.complaints(self.repo), [])

    def test_every_commit_comes_back(self):
        for kernel in (self.main, self.old):
            source = kernel.patched()
            self.assertEqual(source.git("log", "--format=%T %s", source.revision),
                             kernel.git("log", "--format=%T %s"))
        self.assertEqual((self.repo / OWN).read_text(), "a\nb\n")

    def test_the_round_trip_changes_nothing(self):
        before = contents(self.repo)
        for kernel in (self.old, self.main):
            kernel.save_afresh()
            self.assertEqual(contents(self.repo), before)

    def test_a_patch_that_is_left_out_is_neither_mailed_nor_counted(self):
        write(self.patches / "one/cover-letter.txt", "Subject\n\nBody\n")
        patches = mail.write_series(self.old.patched("one"), self.old.series("one"), self.top / "m")
        self.assertEqual(len(patches), 4)
        self.assertEqual(overview.size(self.old.series(), "one"), 4)

    def test_a_changed_original_is_noticed_until_its_line_is_copied(self):
        before = self.files()
        self.change_the_last_original()
        self.old.save_afresh()
        self.assertEqual(self.files(), before)
        (complaint,) = backports.complaints(self.repo)
        self.assertIn("patches/two/call-it.patch has changed", complaint)
        file = self.patches / f"two/{OLDER}/call-it.patch"
        write(file, re.sub("Original: .*", complaint.splitlines()[-1].strip(), file.read_text()))
        self.assertEqual(backports.complaints(self.repo), [])

    def test_saving_a_changed_backport_refreshes_it(self):
        self.old.drop(1)
        self.old.commit("Call it", {CORE: ("older", "call twice")}, "Topic: two", note="older line")
        self.change_the_last_original()
        self.old.tree.save()
        self.assertEqual(backports.complaints(self.repo), [])

    def test_an_original_whose_hunks_only_move_has_not_changed(self):
        file = self.patches / "two/call-it.patch"
        write(file, file.read_text().replace("@@ -37,7 +37,7 @@", "@@ -38,7 +38,7 @@"))
        self.assertNotEqual(file.read_bytes(), self.first[file])
        self.assertEqual(backports.complaints(self.repo), [])

    def test_a_backport_follows_its_original_to_another_topic(self):
        before = self.files()
        self.change_the_last_original(trailers="Topic: three")
        before[f"three/{OLDER}/call-it.patch"] = before.pop(f"two/{OLDER}/call-it.patch")
        self.assertEqual(self.files(), before)

    def test_a_backport_without_an_original_is_kept_and_reported(self):
        before = self.files()
        self.change_the_last_original(subject="Reworded")
        self.assertEqual(self.files(), before)
        self.assertIn("call-it.patch has lost its original", self.said.getvalue())
        self.assertEqual(backports.complaints(self.repo),
                         [f"patches/two/{OLDER}/call-it.patch is in no base's series: remove it"])

    def test_a_patch_of_one_base_becomes_a_backport_when_mainline_gains_it(self):
        self.old.commit("Speed up", {CORE: ("line 10", "fast")})
        self.old.tree.save()
        self.main.commit("Speed up", {CORE: ("line 10", "faster")})
        self.main.tree.save()
        self.assertEqual(self.listing("two"), ["call-it.patch", "speed-up.patch"])
        self.assertIn("fast\n", self.old.applied(CORE))
        self.assertIn("speed-up.patch has changed", backports.complaints(self.repo)[0])

    def test_what_contradicts_mainline_is_refused(self):
        call = {CORE: ("older", "call")}
        self.old.drop(1)
        self.assert_not_saved(self.old, "no commit here.*empty commit(.|\n)*\n  Call it$")
        for files, trailers, note, message in (
                (call, "Topic: two", "", "'Call it' differs from mainline's in its diff: end"),
                ({}, "Topic: two", "", "'Call it' differs from mainline's in its diff: end"),
                (call, "Topic: three", "why", "is of three here, but of two on mainline"),
                (call, "Topic: two\nWith: three", "why", "needs mainline's With: trailers")):
            self.old.commit("Call it", files, trailers, note)
            self.assert_not_saved(self.old, message)
            self.old.drop(1)

        self.old.commit("Call it", call, "Topic: two", "why")
        write(self.patches / "three/0.1/other.patch", f"Other\n---\nCreates: {OWN}\n")
        self.old.commit("Change a file of another base too", {OWN: "c\n"})
        self.assert_not_saved(self.old, f"{OWN} differs from that of 0.1")

        self.old.drop(4)
        self.old.commit("Fix what is new", {}, note="it has no such code")
        self.old.commit("Extend it", {NEW: ("line 30", "more")})
        self.old.commit("Call it", call, "Topic: two", "why")
        self.assert_not_saved(self.old, "'Fix what is new' comes before 'Extend it' here")

    def test_a_work_tree_is_not_saved_as_another_base(self):
        with self.assertRaisesRegex(Error, f"is Linux {OLDER}.1, not .*: set BASE={OLDER}"):
            WorkTree(self.old.folder, self.main.series()).save()

    def test_an_edit_to_a_new_file_reaches_the_older_base(self):
        write(self.repo / NEW, (self.repo / NEW).read_text().replace("line 2\n", "edited\n"))
        self.assertRegex(self.old.applied(NEW), "edited\n\tline 3\n\tline 4\n\tported\n")

    def test_an_edit_that_clashes_is_carried_over_in_git_am(self):
        write(self.repo / NEW, (self.repo / NEW).read_text().replace("line 5\n", "clash\n"))
        with self.assertRaisesRegex(Error, rf"add-a-file.patch does not apply.*\n  {NEW}: hunk"):
            self.old.make()
        git = self.old.git
        git.attempt("apply", "--reject",
                    stdin=git.raw("am", "--show-current-patch=diff", env=identity()))
        (self.old.folder / f"{NEW}.rej").unlink()
        file = self.old.folder / NEW
        write(file, file.read_text().replace("clash\n", "ported clash\n"))
        git("add", "-A")
        git("am", "--continue", "--empty=keep", env=identity())
        self.old.tree.save()
        self.assertIn("ported clash\n", self.old.applied(NEW))
        self.assertNotIn("ported", self.main.applied(NEW))
