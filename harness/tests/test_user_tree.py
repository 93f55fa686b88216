# SPDX-License-Identifier: GPL-2.0
"""make apply, on a source tree of a few lines whose path has a space in it."""

import os
from unittest import mock

from harness import user_tree
from harness.errors import Error
from harness.git import Git, identity
from harness.patches import write

from .test_series import CORE, LINES, NEW, Case, contents

DEEP = "tools/new/folder/script.sh"


class Applying(Case):
    def setUp(self):
        super().setUp()
        self.save_three_patches()
        write(self.tree.folder / DEEP, "")
        (self.tree.folder / DEEP).chmod(0o755)
        self.commit("Add a script", {"kernel/events/dormant.c": ""})
        self.tree.save()

    def state(self):
        return contents(self.source), sorted(self.source.rglob("*"))

    def assert_refused(self, message, error=Error):
        before = self.state()
        with self.assertRaisesRegex(error, message):
            user_tree.patch(self.source, self.series)
        self.assertEqual(self.state(), before)

    def test_it_patches_once(self):
        (self.source / CORE).chmod(0o600)
        self.assertEqual(len(user_tree.patch(self.source, self.series)), 4)
        self.assertIn("fixed\n", (self.source / CORE).read_text())
        self.assertEqual((self.source / CORE).stat().st_mode & 0o777, 0o600)
        self.assertEqual((self.source / NEW).read_text(), "first\nsecond\n")
        self.assertTrue(os.access(self.source / DEEP, os.X_OK))
        self.assertEqual(len(contents(self.source)), 6)
        self.assert_refused("already carries this series")

    def test_a_git_tree_keeps_its_history_and_its_edits(self):
        git = Git(self.source)
        git("init", "-q")
        git("add", "-f", ".")
        git("commit", "-m", "Theirs", env=identity())
        write(self.source / CORE, f"my edit\n{LINES}")
        before = contents(self.source / ".git")

        user_tree.patch(self.source, self.series)
        self.assertRegex((self.source / CORE).read_text(), "^my edit\n(.|\n)*fixed\n")
        self.assertEqual(contents(self.source / ".git"), before)

    def test_a_hard_linked_copy_is_left_alone(self):
        os.link(self.source / CORE, self.top / "copy")
        user_tree.patch(self.source, self.series)
        self.assertEqual((self.top / "copy").read_text(), LINES)

    def test_the_wrong_version(self):
        write(self.source / "Makefile", "VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 9\n")
        self.assert_refused("is Linux 6.1.9, but BASE is 6.12")

    def test_a_mismatch(self):
        write(self.source / CORE, LINES.replace("line 20\n", "different\n"))
        self.assert_refused("fix-it.patch does not apply(.|\n)*Nothing in .* was changed")

    def test_a_file_of_the_users_in_the_way(self):
        write(self.source / NEW, "mine\n")
        self.assert_refused(f"creates {NEW}")

    def test_a_failure_halfway_is_undone(self):
        write(self.source / "tools/new", "a file where a folder has to be\n")
        self.assert_refused("Nothing in .* was changed")

    def test_an_interrupt_is_undone(self):
        replace = os.replace

        def interrupted(source, target):
            replace(source, target)
            if target.name == "script.sh":
                raise KeyboardInterrupt

        with mock.patch("os.replace", interrupted):
            self.assert_refused("", KeyboardInterrupt)
