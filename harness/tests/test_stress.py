# SPDX-License-Identifier: GPL-2.0
"""The comparison of two runs of perf test notices each way of getting worse."""

import unittest

from harness.stress_perf_test import verdicts, worse

OUTPUT = """\
  1: First                : Ok
  2: Suite                :
  2.1: Case: one          : Skip (no PMU)
  2.2: Case two           : FAILED!
 10: Last                 :\x1b[33m Running (1 active)
\x1b[m\x1b[A\x1b[2K\r 10: Last                 :\x1b[33m Ok
"""


class PerfTest(unittest.TestCase):
    def test_results_go_by_name(self):
        self.assertEqual(verdicts(OUTPUT), {"First": "Ok", "Suite: Case: one": "Skip",
                                            "Suite: Case two": "FAILED", "Last": "Ok"})

    def test_a_failure_a_skip_and_a_gap_are_worse(self):
        stock = {"a": "Ok", "b": "Ok", "c": "Skip", "d": "FAILED"}
        self.assertEqual(len(worse(stock, {"a": "FAILED", "b": "Skip", "c": "FAILED"})), 4)

    def test_the_same_or_better_is_not(self):
        stock = {"a": "Ok", "b": "Skip", "c": "FAILED", "d": "FAILED"}
        self.assertEqual(worse(stock, {"a": "Ok", "b": "Ok", "c": "FAILED", "d": "Ok"}), [])
