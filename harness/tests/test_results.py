# SPDX-License-Identifier: GPL-2.0
"""Nothing but a pass counts as one."""

import unittest

from harness.checks import runner
from harness.checks.boots import Boot
from harness.checks.contrast import Contrast
from harness.checks.lint import on_our_lines
from harness.checks.results import Result, Tally, Verdict, parse


def verdicts(text, status):
    return [result.verdict for result in parse("x_test", text, status)]


class Parse(unittest.TestCase):
    def test_cases(self):
        text = "1..3\nok 1 a\n# why\nnot ok 2 b\nok 3 c # SKIP no PMU\n"
        self.assertEqual(parse("x_test", text, 1), [Result("x_test:a", Verdict.PASS),
                                                    Result("x_test:b", Verdict.FAIL, "# why"),
                                                    Result("x_test:c", Verdict.SKIP, "no PMU")])

    def test_a_program_that_breaks_off_fails(self):
        self.assertEqual(verdicts("1..2\nok 1 a\n", 0), [Verdict.PASS, Verdict.FAIL])
        self.assertEqual(verdicts("1..1\nok 1 a\n", 139), [Verdict.PASS, Verdict.FAIL])
        self.assertEqual(verdicts("1..1\nok 1 a\n", None), [Verdict.PASS, Verdict.FAIL])
        self.assertEqual(verdicts("", 0), [Verdict.FAIL])

    def test_the_status_of_a_skip_needs_every_case_to_have_skipped(self):
        self.assertEqual(verdicts("1..1\nok 1 a # SKIP no\n", 4), [Verdict.SKIP])
        self.assertEqual(verdicts("1..1\nok 1 a\n", 4), [Verdict.PASS, Verdict.FAIL])


class Runner(unittest.TestCase):
    START = "TAP version 13\n1..1\n# selftests: perf_events: x_test\n# 1..1\n# # why\n"

    def test_each_ending(self):
        for ending, status in (("ok 1 {}", 0), ("ok 1 {} # SKIP", 4), ("not ok 1 {} # exit=9", 9),
                               ("not ok 1 {} # TIMEOUT 45 seconds", None), ("", None)):
            text = self.START + ending.format("selftests: perf_events: x_test")
            self.assertEqual(runner.unwrap(text), ("1..1\n# why\n", status))


class Skips(unittest.TestCase):
    def summary(self, cannot_run, *results):
        tally = Tally(cannot_run)
        for name, verdict in (("other", Verdict.PASS), *results):
            tally.add("boot", Result(name, verdict))
        lines, good = tally.summary()
        return lines[-1], good

    def test_only_an_excused_skip_is_good(self):
        skip = ("x:a", Verdict.SKIP)
        self.assertEqual(self.summary({}, skip), ("1 passed, 1 failed, 0 skipped", False))
        self.assertEqual(self.summary({"x:*": "why"}, skip),
                         ("1 passed, 0 failed, 1 skipped", True))
        self.assertEqual(self.summary({}, skip, ("x:a", Verdict.PASS)),
                         ("2 passed, 0 failed, 0 skipped", True))

    def test_no_tests_is_not_good(self):
        self.assertFalse(Tally({}).summary()[1])


class AgainstStock(unittest.TestCase):
    def tally(self, **boots):
        tally = Tally({})
        for boot, cases in boots.items():
            for name, verdict in cases.items():
                tally.add(boot, Result(name, Verdict[verdict]))
        return tally

    def test_each_case_that_passes_patched_counts_once(self):
        ours = dict.fromkeys(("once", "guard", "feature", "cut off"), "PASS")
        contrast = Contrast()
        contrast.add("1.0", [Boot("a", [], "topic"), Boot("b", [], "topic")],
                     self.tally(a={**ours, "nowhere": "SKIP"}, b=ours),
                     self.tally(a={"once": "FAIL", "guard": "PASS", "nowhere": "FAIL"},
                                b={"once": "PASS", "guard": "SKIP", "feature": "SKIP"}))
        heading, _, row = contrast.report().splitlines()[1:4]
        self.assertEqual(heading, "| Topic | 1.0: fail | 1.0: do not run | 1.0: pass |")
        self.assertEqual(row.replace(" ", ""), "|topic|1|2|1|")

    def test_no_stock_kernel_gives_no_table(self):
        self.assertEqual(Contrast().report(), "")


class Lint(unittest.TestCase):
    def test_only_our_lines_count(self):
        ours = ["../kernel/a.c:7:1: warning: x", "util/b.c:3:9: error: y"]
        theirs = ["../kernel/a.c:8:1: warning: x", "../mm/a.c:7:1: warning: x"]
        self.assertEqual(on_our_lines(ours + theirs, {"kernel/a.c": {7}, "perf/util/b.c": {3}}),
                         ours)
