# SPDX-License-Identifier: GPL-2.0
"""Run the harness's own tests, in tests/, as one more part of `make test`."""

import unittest
from collections.abc import Iterator

from harness.checks.results import Result, Verdict
from harness.options import HARNESS, REPO


def _cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from _cases(item)
        else:
            yield item


def run() -> list[Result]:
    results = []
    for case in _cases(unittest.defaultTestLoader.discover(str(HARNESS / "tests"),
                                                           top_level_dir=str(REPO))):
        outcome = unittest.TestResult()
        case.run(outcome)
        trouble = "".join(text for _, text in outcome.errors + outcome.failures + outcome.skipped)
        results.append(Result(case.id(), Verdict.FAIL if trouble else Verdict.PASS, trouble))
    return results
