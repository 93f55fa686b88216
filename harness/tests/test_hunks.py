# SPDX-License-Identifier: GPL-2.0
"""Where a hunk goes in a file that has places which look alike."""

import random

from harness.errors import Error
from harness.source import files
from harness.source.files import File, Fit
from harness.source.git import identity
from harness.source.patches import write
from harness.tests.small import CORE, LINES, Case

BLOCK = "a\nb\nc\nd\ne\nf\ng\n"
EDITED = BLOCK.replace("d", "D")
DIFF = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -2,7 +2,7 @@\n a\n b\n c\n-d\n+D\n e\n f\n g\n"


def taken(text, diff=DIFF):
    tree = {"f": File("100644", text)}
    return files.take(tree, diff), tree["f"].text


class Placing(Case):
    def test_more_context_wins_over_a_nearer_line(self):
        near, far = BLOCK.replace("b", "x").replace("f", "x"), BLOCK.replace("b", "x")
        self.assertEqual(taken(f"top\n{near}{LINES}{far}"),
                         (Fit.APPLIED, f"top\n{near}{LINES}{far.replace('d', 'D')}"))

    def test_two_places_that_fit_alike_are_never_chosen_between(self):
        for text in (BLOCK + BLOCK, BLOCK.replace("a", "x") + BLOCK.replace("g", "x")):
            self.assertEqual(taken(text), (Fit.CONFLICT, text))

    def test_one_whole_line_must_match_on_each_side(self):
        self.assertEqual(taken("c\nd\ne\n"), (Fit.APPLIED, "c\nD\ne\n"))
        for old, new in (("c", "x"), ("e", "x"), ("c", "xc"), ("e", "ex")):
            self.assertEqual(taken(BLOCK.replace(old, new))[0], Fit.CONFLICT)

    def test_an_edit_at_its_own_place_does_not_send_it_to_another(self):
        for spoiled in (BLOCK.replace("d", "mine\nd"), BLOCK.replace("e", "x"), "x\nd\ne\nf\ng\n"):
            for alike in ("c\nd\ne\n", BLOCK[2:], BLOCK[:-2]):
                self.assertEqual(taken(spoiled + alike)[0], Fit.CONFLICT)

    def test_a_partial_match_must_be_in_its_own_function(self):
        diff = "diff --git a/f b/f\n@@ -2,4 +2,5 @@ own()\n \ta\n \tb\n+\tnew\n \tc\n \td\n"
        for text, fit in (("own()\n\tb\n\tc\n", Fit.APPLIED),
                          ("own()\n\tx\nother()\n\tb\n\tc\n\td\n", Fit.CONFLICT),
                          ("renamed()\n\tb\n\tc\n\td\n", Fit.APPLIED),
                          ("other()\n\tb\n\tc\n", Fit.CONFLICT)):
            self.assertEqual(taken(text, diff)[0], fit)

    def test_an_addition_that_has_been_edited_is_not_added_again(self):
        diff = "diff --git a/f b/f\n@@ -1,4 +1,6 @@\n a\n }\n+new\n+}\n b\n c\n"
        self.assertEqual(taken("a\n}\nedited\n}\nb\nc\n", diff)[0], Fit.CONFLICT)

    def test_a_change_that_is_there_does_not_go_to_a_place_that_looks_alike(self):
        self.assertEqual(taken(f"{EDITED}c\nd\ne\n")[0], Fit.THERE_ALREADY)
        self.assertEqual(taken(f"{EDITED[2:]}c\nd\ne\n")[0], Fit.CONFLICT)

    def test_saving_widens_only_the_hunk_that_would_fit_twice(self):
        write(self.main.source / CORE, f"{LINES}{BLOCK}between\n{BLOCK}end\n")
        edited = f"{LINES}{BLOCK}between\n{EDITED}end\n".replace("line 20\n", "fixed\n")
        self.main.make()
        self.main.commit("Fix it", {CORE: edited}, "Topic: one")
        self.main.tree.save()
        self.assertRegex((self.patches / "one/fix-it.patch").read_text(),
                         r"@@ -17,7 \+17,7 @@(.|\n)*@@ -67,9 \+67,9 @@")
        write(self.main.source / CORE, "moved\n" * 8 + f"{LINES}{BLOCK}between\n{BLOCK}end\n")
        self.assertEqual(self.main.applied(CORE), "moved\n" * 8 + edited)

    def test_git_am_does_not_choose_either(self):
        self.save_three_patches()
        loosely_both = "\tline 19\n\tline 20\n\tline 21\n\tline 18\n\tline 19\n\tfixed\n\tline 21\n"
        for text, message in ((LINES + LINES, "hunk @@ -17,7 .* fits in 2 places"),
                              (loosely_both, "fits better in reverse")):
            write(self.main.source / CORE, text)
            with self.assertRaisesRegex(Error, message):
                self.main.make()
            self.assertEqual(self.main.git.commits("HEAD"), [])
            self.main.git("am", "--abort", env=identity())

    def test_random_edits_to_repetitive_files_come_back_as_git_made_them(self):
        chance, lines = random.Random(1), []
        self.main.make()
        for number in range(20):
            for _ in range(3):
                at = chance.randint(0, len(lines))
                lines[at:at + chance.randint(0, 3)] = chance.choices(["}\n", "\n", "-- \f\n"], k=5)
            text = "".join(lines) + chance.choice(["", "no newline"])
            self.main.commit(f"Edit {number}", {CORE: text, "tools/new": text}, "Topic: one")
        self.main.tree.save()
        source = self.main.patched()
        self.assertEqual(source.git("log", "--format=%T", source.revision),
                         self.main.git("log", "--format=%T"))
