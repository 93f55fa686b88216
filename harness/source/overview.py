# SPDX-License-Identifier: GPL-2.0
"""make topics: what each topic cures, how large it is, and what it needs."""

import re
import textwrap
from collections import Counter
from dataclasses import replace

from harness.source import changes
from harness.source.changes import Change
from harness.source.patches import Series
from harness.source.topics import Topic

ROW = "{:<14} {:>7} {:>10} {:>6}  {}"
INDENT = " " * len(ROW.format(*[""] * 5))


def size(series: Series, topic: str) -> int:
    """How many patches the topic comes to, with all that it needs."""
    return sum(not patch.empty for patch in replace(series, asked=(topic,)).selected())


def _lines(change: Change) -> int:
    return len(re.findall(r"^(?!\+\+\+ b/|--- a/|--- /dev/null)[-+]", change.diff, re.MULTILINE))


def _needs(topic: Topic, own: list[Change], ids: set[str]) -> list[str]:
    singles = Counter(need.partition("/")[0] for need in topic.needs if need in ids)
    needs = [*(need for need in topic.needs if "/" not in need),
             *(f"{count} of {name}" for name, count in singles.items())]
    optional = Counter(" and ".join(change.patch.only_with) for change in own
                       if change.patch.only_with)
    return [*([f"needs {', '.join(needs)}"] if needs else []),
            *(f"{count} more with {names}" for names, count in optional.items())]


def table(series: Series) -> str:
    everything = [change for change in changes.selected(replace(series, asked=()))
                  if not change.patch.empty]
    ids, wanted = {change.patch.id for change in everything}, series.wanted()
    shown = series.asked_topics | wanted
    rows = [ROW.format("TOPIC", "PATCHES", "WITH NEEDS", "LINES", f"CURES (Linux {series.base})")]
    for topic in series.topics.values():
        if topic.name in shown:
            own = [change for change in everything if change.patch.topic == topic.name]
            always = [change for change in own if not change.patch.only_with]
            first, *rest = (line for text in (topic.cures, "; ".join(_needs(topic, own, ids)))
                            for line in textwrap.wrap(text, 100 - len(INDENT)))
            rows.append(ROW.format(topic.name, len(always), size(series, topic.name),
                                   sum(map(_lines, always)), first))
            rows += [INDENT + line for line in rest]
    return "\n".join(rows)
