# SPDX-License-Identifier: GPL-2.0
"""A selection of topics gets its own boots and demos, and no others."""

import contextlib
import io
import unittest

from harness import bases
from harness.checks import boots, demo, suite
from harness.options import REPO, SCENARIOS
from harness.source.patches import Series

PLANS = boots.load(SCENARIOS / "boots")
KSELFTESTS = {file.stem for file in REPO.glob("tools/testing/selftests/perf_events/*_test.c")}


def choose(topics, words=(), arch="x86_64", kselftests=KSELFTESTS, flavor="release"):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        chosen, tally = boots.choose(PLANS, topics, kselftests, bases.default().name, arch,
                                     flavor, words)
    return {name for boot in chosen for name in boot.names()}, tally.cannot_run, said.getvalue()


class Boots(unittest.TestCase):
    def test_every_name_is_a_topic_or_a_program(self):
        known = {boots.ALWAYS, *Series(REPO, bases.mainline().name).topics}
        every = [boot for plan in PLANS.values() for boot in plan.boots]
        self.assertLessEqual({topic for boot in every for topic in (boot.topic, *boot.others)}
                             | set(map(demo.topic_of, demo.FOLDER.glob("*.sh"))), known)
        self.assertEqual({name for boot in every for name in boot.names()
                          if name.endswith("_test")}, KSELFTESTS)

    def test_a_topic_runs_its_own_and_the_base_s(self):
        self.assertEqual(choose({"hotplug"})[0], choose(set())[0] | {"hotplug_test"})
        self.assertIn("mmap", choose(set())[0])

    def test_with_needs_both_topics_and_says_so(self):
        programs, _, said = choose({"pebs"})
        self.assertNotIn("dormant_pebs_test", programs)
        self.assertEqual(said, "Left out for want of a topic: 'pebs, dormant' (dormant)\n")
        self.assertNotIn("dormant_pebs_test", choose({"dormant"})[0])
        self.assertIn("dormant_pebs_test", choose({"pebs", "dormant"})[0])
        self.assertNotIn("stress_test", choose({"stress", "dormant"})[0])

    def test_a_word_matches_the_topic(self):
        self.assertIn("lost_test", choose({"inherit"}, ["inherit"])[0])
        self.assertIn("stat_dormant.sh", choose({"dormant-tools"}, ["dormant-tools"])[0])

    def test_a_word_with_a_dash_leaves_out(self):
        for words in (["-lost"], ["_test", "-lost"]):
            chosen = choose({"inherit", "counts"}, words)[0]
            self.assertIn("samplers_test", chosen)
            self.assertNotIn("lost_test", chosen)

    def test_a_debug_kernel_runs_each_kselftest_and_the_rest_if_asked(self):
        every = Series(REPO, bases.mainline().name).topics
        usual = choose(every, flavor="debug")[0]
        # make stress runs that one there.
        self.assertEqual(KSELFTESTS - usual, {"stress_test"})
        self.assertNotIn("stat_dormant.sh", usual)
        self.assertIn("stat_dormant.sh", choose(every, ["dormant-tools"], flavor="debug")[0])

    def test_only_a_selected_topic_excuses_a_skip(self):
        case = "throttle_test:held.msr_*"
        self.assertIn(case, choose({"throttle"}, arch="arm64")[1])
        self.assertNotIn(case, choose({"times"}, arch="arm64")[1])

    def test_a_kselftest_that_no_file_names_still_runs(self):
        self.assertIn("new_test", choose(set(), kselftests=["new_test"])[0])


class Demos(unittest.TestCase):
    def test_each_feature_is_shown_once(self):
        for topics, shown in (({"stable"}, []), ({"dormant", "times"}, ["dormant", "times"]),
                              ({"dormant", "dormant-tools"}, ["dormant-tools"])):
            self.assertEqual(list(map(demo.topic_of, demo.select(topics))), shown)


class OwnTests(unittest.TestCase):
    def test_a_failure_a_skip_and_no_test_fail(self):
        def all_pass(*functions):
            with contextlib.redirect_stdout(io.StringIO()):
                return suite.all_pass(unittest.TestSuite(map(unittest.FunctionTestCase, functions)))

        def passes():
            pass

        self.assertTrue(all_pass(passes))
        self.assertFalse(all_pass(passes, self.fail))
        self.assertFalse(all_pass(passes, lambda: self.skipTest("no")))
        self.assertFalse(all_pass())
