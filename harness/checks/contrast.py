# SPDX-License-Identifier: GPL-2.0
"""What a stock kernel makes of the cases that pass on ours."""

from collections import Counter, defaultdict

from harness.checks.boots import Boot
from harness.checks.results import Tally, Verdict
from harness.checks.table import table

# A case that runs in several boots has the last of these that any of them gave it.
ORDER = (Verdict.SKIP, Verdict.PASS, Verdict.FAIL)
COLUMNS = {Verdict.FAIL: "fail", Verdict.SKIP: "do not run", Verdict.PASS: "pass"}


class Contrast:
    def __init__(self) -> None:
        # By topic and base, stock's verdict on each case
        self.verdicts: defaultdict[tuple[str, str], dict[str, Verdict]] = defaultdict(dict)

    def add(self, base: str, boots: list[Boot], patched: Tally, stock: Tally) -> None:
        """A case that a crash of stock cut off counts as a skip."""
        for boot in boots:
            known = self.verdicts[boot.topic, base]
            for case in patched.by_boot[boot.name]:
                if case.verdict == Verdict.PASS:
                    given = [result.verdict for result in stock.by_boot[boot.name]
                             if result.name == case.name]
                    known[case.name] = max([known.get(case.name, Verdict.SKIP), *given],
                                           key=ORDER.index)

    def report(self) -> str:
        """A table by topic, and an empty line; nothing if no stock kernel ran."""
        if not self.verdicts:
            return ""
        bases = list(dict.fromkeys(base for _, base in self.verdicts))
        rows = []
        for topic in sorted({topic for topic, _ in self.verdicts}):
            counts = [Counter(self.verdicts.get((topic, base), {}).values()) for base in bases]
            rows.append([topic, *(str(count[verdict]) for count in counts for verdict in COLUMNS)])
        heading = [f"{base}: {word}" for base in bases for word in COLUMNS.values()]
        return (f"On stock, the cases that pass patched:\n{table(['Topic', *heading], rows, {0})}"
                "\n")
