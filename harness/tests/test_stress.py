# SPDX-License-Identifier: GPL-2.0
"""The comparisons of stock and patched runs notice each way of getting worse."""

import unittest
from pathlib import Path

from harness.checks.stress import scenes
from harness.checks.stress.perf_test import problems, verdicts, worse
from harness.checks.stress.reverts import FAULTS, kind_of
from harness.guest.machine import Outcome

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

    def test_a_report_fails_only_ours_and_a_hang_either(self):
        outcomes = [Outcome(0, "", Path()), Outcome(0, "report", Path()),
                    Outcome(None, "hang", Path())]
        self.assertEqual(problems("stock", *outcomes), ["hang"])
        self.assertEqual(problems("patched", *outcomes), ["report", "hang"])


STOCK = """\
# storm.1 begins: limit=250 task{cycles/100,fault}
# storm.1 0.cycles wrong: it stopped in silence
# storm.1 1.fault exact
# storm.1 ends
# scene_test.c:70:storm:scene_test -t storm seed=1 scene=1
# crowd.1 begins: 400 of dummy
# crowd.1 tick stretch: 2000
# crowd.1 switch stretch: 1000
# crowd.1 fork stretch: 10000
# crowd.1 ends
"""


def play(old="", new=""):
    return scenes.Play(scenes.parse(STOCK.replace(old, new)))


class Scenes(unittest.TestCase):
    def worse(self, old, new):
        return "\n".join(scenes.worse(play(), play(old, new)))

    def test_a_loss_has_to_be_declared(self):
        self.assertEqual(self.worse("fault exact", "fault declared: it waited"), "")
        self.assertRegex(self.worse("fault exact", "fault wrong: lost"), "storm.1 .*1.fault.*lost")
        self.assertRegex(self.worse("1.fault exact", ""), "1.fault.*missing")

    def test_what_ends_on_stock_has_to_end(self):
        self.assertRegex(self.worse("# storm.1 ends", ""), "here it hangs")
        self.assertRegex(self.worse("storm.1 ends", "storm.1 stops: read: EIO"), "stops: read")
        self.assertRegex(self.worse("# crowd", "crowd"), "from crowd.1 on")

    def test_the_scenes_have_to_be_the_same(self):
        self.assertRegex(self.worse("cycles/100", "cpu-clock/100"), "other events")

    def test_a_stretch_is_bound_by_stock_s_or_by_its_tick(self):
        self.assertEqual(self.worse("stretch: 10000", "stretch: 15000"), "")
        self.assertRegex(self.worse("stretch: 10000", "stretch: 15001"), "fork .* 15,001")
        self.assertEqual(self.worse("switch stretch: 1000", "switch stretch: 3000"), "")
        self.assertRegex(self.worse("switch stretch: 1000", "switch stretch: 3001"), "switch")
        self.assertRegex(self.worse("# crowd.1 fork", ""), "fork was not measured")

    def test_a_scene_that_stock_does_not_end_sets_no_standard(self):
        self.assertEqual(scenes.worse(play("# storm.1 ends", ""), play("exact", "wrong: lost")), [])

    def test_a_wrong_value_fails_even_if_stock_shares_it(self):
        self.assertEqual(scenes.worse(play(), play()), [])
        self.assertEqual(len(scenes.wrong(play())), 1)
        self.assertEqual(scenes.wrong(play("wrong", "declared")), [])

    def test_each_stored_fault_names_what_catches_it(self):
        self.assertEqual({kind_of(fault) for fault in FAULTS.glob("*.diff")},
                         {"crowd", "idle", "storm", "model", "race"})
