# SPDX-License-Identifier: GPL-2.0
"""make test: the boots, and the harness's own tests."""

import os
import sys
import unittest

from harness import debian
from harness.checks import boots
from harness.errors import Error
from harness.options import HARNESS, REPO
from harness.project import Project
from harness.steps import say


def all_pass(tests: unittest.TestSuite) -> bool:
    """A skip is no pass, and neither is an empty suite."""
    result = unittest.TextTestRunner(sys.stdout).run(tests)
    for case, reason in result.skipped:
        print(f"FAIL {case} skipped: {reason}")
    return result.wasSuccessful() and result.testsRun > 0 and not result.skipped


def run(project: Project) -> bool:
    debian.require(project.packages(), install=True)
    options, wanted = project.options, os.environ.get("TESTS", "").split()
    usual = (options.arch, options.kernel, options.flavor) == ("x86_64", "patched", "release")
    own = "harness" in wanted if wanted else usual and not options.topics
    chosen, tally = boots.select(project, wanted)
    if not chosen and not own:
        raise Error(f"TESTS={' '.join(wanted)} matches no boot, no test program and no selected "
                    "topic that has tests")

    good = not chosen or boots.run_all(project, chosen, tally)
    if own:
        say("Testing the harness")
        good &= all_pass(unittest.defaultTestLoader.discover(str(HARNESS / "tests"),
                                                             top_level_dir=str(REPO)))
        if chosen:
            print(f"In the guests: {tally.summary()[0][-1]}")
    return good
