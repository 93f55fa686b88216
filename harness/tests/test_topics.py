# SPDX-License-Identifier: GPL-2.0
"""Selecting topics: for a build, for mail, in the listing and in make check-series."""

import os
from unittest import mock

from harness.build.kbuild import Builder
from harness.checks import selections
from harness.errors import Error
from harness.options import REPO, Options
from harness.project import Project
from harness.source import backports, mail, overview, user_tree
from harness.source.git import identity
from harness.source.patches import write
from harness.steps import run
from harness.tests.small import CORE, LINES, MAINLINE, TOPICS, Case


class Table(Case):
    def test_each_mistake_is_named(self):
        for table, message in (
                ('cures = "x"\nneeds = ["five"]', "needs five, but there is no topic five"),
                ('cures = "x"\nneeds = ["last"]', "needs last, which does not come before it"),
                ('cures = "x"\nneeds = ["one/a.patch"]', "the patches of one do not stand alone"),
                ('cures = "x"\nneeds = ["one"]\nalone = true', "so it can need nothing"),
                ('cures = "x"\nneeds = "one"', "needs is none of"),
                ('cures = "x"\nwants = []', "wants is none of"),
                ("needs = []", "says what it `cures`"),
                ("cures =", "topics.toml: ")):
            write(self.patches / "topics.toml", f'{TOPICS}[four]\n{table}\n[last]\ncures = "x"\n')
            with self.subTest(message), self.assertRaisesRegex(Error, message):
                self.main.series().load()

    def test_a_wrong_line_in_a_series_file_is_named(self):
        write(self.patches / "one/a.patch", "A\n---\n")
        for line, message in (("a.patch when two", "'a.patch when two' is not"),
                              ("b.patch", "lists b.patch, which does not exist")):
            write(self.patches / "one/series", f"{line}\n")
            with self.assertRaisesRegex(Error, message):
                self.main.series().load()
        write(self.patches / "one/series", "a.patch with five\n")
        self.assertIn("one/a.patch is taken with five, which is no topic",
                      backports.complaints(self.repo))

    def test_a_need_of_a_patch_that_has_gone_is_named(self):
        message = "two needs stable/fix-it.patch, which is in no series file"
        self.assertEqual(backports.complaints(self.repo), [message])
        with self.assertRaisesRegex(Error, message):
            self.main.series("two").selected()


class Selecting(Case):
    def setUp(self):
        super().setUp()
        self.save_four_topics()

    def subjects(self, *asked):
        source = self.main.patched(*asked)
        return source.git("log", "--reverse", "--format=%s", f"base..{source.revision}").split("\n")

    def project(self, topic):
        os.environ.update(BASE=MAINLINE, TOPIC=topic, KERNEL_SRC=str(self.main.source),
                          TREE=str(self.main.folder))
        with mock.patch("harness.project.REPO", self.repo):
            return Project(Options.from_environment())

    def letter(self, *asked):
        write(self.patches / "cover-letter.txt", "General\n\n@TOPICS@\n\nThe end.\n")
        write(self.patches / "two/cover-letter.txt", "Second\n\nFor @VERSION@.\n")
        self.mailed = mail.write_series(self.main.patched(*asked), self.main.series(*asked),
                                        self.top / "mail")
        return (self.top / "mail/0000-cover-letter.txt").read_text()

    def problems(self, *asked):
        return selections.order_problems(self.main.stock(), self.main.series(*asked))

    def test_a_topic_brings_what_it_needs_and_no_more(self):
        self.assertEqual(self.subjects("two"), ["Fix it", "Add a file", "Extend it"])
        self.assertEqual(self.subjects("stable/fix-more.patch"), ["Fix more"])
        self.assertEqual(self.project("two").topics, {"one", "two"})

    def test_a_patch_is_taken_only_with_the_topics_that_it_names(self):
        self.assertEqual(self.subjects("three"), ["Cure a third"])
        self.assertEqual(self.subjects("three", "one"),
                         ["Add a file", "Cure a third", "Use the file"])

    def test_an_unknown_name_lists_the_known_ones(self):
        for name in ("four", "one/add-a-file.patch"):
            with self.assertRaisesRegex(Error, "is not one of: stable, one, two, three$"):
                self.main.patched(name)
        with self.assertRaisesRegex(Error, "of:\n  stable/fix-it.patch\n  stable/fix-more.patch$"):
            self.main.patched("stable/none.patch")

    def test_names_as_people_write_them(self):
        self.assertEqual(self.project("one/,two, patches/stable/6.12/fix-it.patch").options.topics,
                         ("one", "two", "stable/fix-it.patch"))

    def test_a_selection_builds_in_a_checkout_of_its_own(self):
        self.assertEqual([self.project(topic).builder("patched").checkout for topic in ("", "one")],
                         [f"{MAINLINE}-patched", f"{MAINLINE}-topic"])

    def test_a_selection_is_not_built_past_unsaved_edits(self):
        write(self.main.folder / CORE, "mine\n")
        with self.assertRaisesRegex(Error, "has unsaved edits, and TOPIC selects"):
            self.project("one").builder("patched")

    def test_a_target_that_cannot_select_says_so(self):
        done = run(["make", "check-pmu", "TOPIC=one", "PMU=wrong"], REPO)
        self.assertIn("make check-pmu is not for single topics", done.stderr)

    def test_the_letter_tells_needs_from_the_topics_own(self):
        self.assertRegex(self.letter("two"),
                         rf"\[PATCH 0/3\] Second\n\nFor {MAINLINE}.1.\n\n.*needed.\n.*\n\n"
                         r" +1  stable: Crashes\n +2  one: .*\n\n.*own:\n\n +3  two: ")
        self.main.git("checkout", "-q", "base")
        self.main.git("am", *self.mailed, env=identity())
        self.assertEqual(self.main.git("log", "--format=%B", "-1"), "Extend it\n\nWhy.")
        self.assertEqual((self.main.folder / CORE).read_text(), self.main.applied(CORE, "two"))

    def test_the_general_letter_numbers_only_what_is_mailed(self):
        write(self.main.source / CORE, LINES.replace("line 20\n", "fixed\n"))
        self.assertRegex(self.letter(), r"\[PATCH 0/5\] General\n\n.*\n\n +1  stable: (.*\n){3}"
                                        r" +4-5  three: The third ill\n\nThe end")

    def test_a_topic_without_patches_is_not_mailed(self):
        write(self.patches / "topics.toml", f'{TOPICS}[four]\ncures = "x"\nneeds = ["one"]\n')
        with self.assertRaisesRegex(Error, f"four has no patch for Linux {MAINLINE}"):
            self.letter("four")
        with self.assertRaisesRegex(Error, f"four has no patch for Linux {MAINLINE}"):
            user_tree.patch(self.main.source, self.main.series("four"))

    def test_a_fix_that_the_base_has_is_not_mailed(self):
        write(self.main.source / CORE, LINES.replace("line 20\n", "fixed\n"))
        with self.assertRaisesRegex(Error, "has all of these patches already"):
            self.letter("stable/fix-it.patch")

    def test_the_listing(self):
        self.assertRegex(overview.table(self.main.series()),
                         r"\ntwo +1 +3 +4  The second ill\n +needs one, 1 of stable\n"
                         r"three +1 +1 +2  The third ill\n +1 more with one$")

    def test_each_topic_and_each_lone_patch_is_tried(self):
        self.assertEqual(selections.alone(self.main.series()), [
            "stable/fix-it.patch", "stable/fix-more.patch", "stable", "one", "two", "three"])
        self.assertEqual(selections.alone(self.main.series("two")), ["two"])
        self.assertEqual(self.problems(), [])

    def test_every_selection_is_built_and_each_failure_named(self):
        def kernel(builder, flavor):
            built.append(builder.source.git.commits(builder.source.revision))
            if len(built[-1]) == 3:
                raise Error("it does not link")

        built = []
        with mock.patch.multiple(Builder, kernel=kernel, tests=mock.DEFAULT, perf=mock.DEFAULT) \
                as mocks, mock.patch("harness.project.REPO", self.repo), \
                mock.patch("harness.debian.require"), \
                self.assertRaisesRegex(Error, f"alone:\n  BASE={MAINLINE} TOPIC=two$"):
            selections.builds(self.project(""))
        self.assertEqual(list(map(len, built)), [1, 1, 2, 1, 3, 1])
        self.assertEqual((mocks["tests"].call_count, mocks["perf"].call_count), (5, 0))

    def test_a_missing_need_is_found(self):
        write(self.patches / "topics.toml", TOPICS.replace('"one", ', ""))
        self.assertRegex("".join(self.problems()), "^BASE=.* TOPIC=two: two/extend-it.patch does")

    def test_a_patch_that_does_not_stand_alone_is_found(self):
        self.main.drop(4)
        self.main.commit("Fix the fix", {CORE: ("fixed", "really fixed")})
        self.main.tree.save()
        self.assertRegex("".join(self.problems()), "^BASE=.* TOPIC=stable/fix-the-fix.patch: ")

    def test_a_topic_that_is_too_large_is_found(self):
        with mock.patch.object(selections, "MOST_PATCHES", 2):
            self.assertRegex("".join(self.problems()), "^BASE=.* TOPIC=two: it comes to 3 patches")

    def test_a_topic_that_the_rest_cannot_be_added_to_is_found(self):
        with mock.patch("harness.source.presence._take_out", return_value=True):
            self.assertRegex("".join(self.problems("one")), f"not give the whole series' {CORE}")
