# SPDX-License-Identifier: GPL-2.0
"""The benchmarks' figures as Markdown tables and an SVG chart."""

import math
import re
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

from harness.checks.table import table

FAILS = "FAILS"
COLOURS = {"aim met": "#2e7d5b", "holds": "#5b8db8", FAILS: "#c0392b"}
# Instructions from one tick to the next, in the growth table's guests
TICK = 4_000_000


@dataclass(frozen=True)
class Figure:
    value: float
    noise: float
    msrs: float = 0
    ipis: float = 0
    ran: float | None = None  # the least percentage of its time that any counter ran

    def less(self, other: "Figure") -> "Figure":
        return Figure(self.value - other.value, self.noise + other.noise, self.msrs - other.msrs,
                      self.ipis - other.ipis)

    def needs_more_than(self, other: "Figure") -> bool:
        """A whole MSR access more, or a whole IPI."""
        return self.msrs >= other.msrs + 1 or self.ipis >= other.ipis + 1

    def without_ticks(self) -> "Figure":
        """Long work may meet ticks in every run. Each can wake RCU's thread and an idle CPU."""
        ticks = math.ceil(self.value / TICK) if self.value > TICK / 4 else 0
        return replace(self, ipis=max(0, self.ipis - 2 * ticks))

    def __str__(self) -> str:
        return f"{self.value:,.0f}"


@dataclass(frozen=True)
class Line:
    title: str
    baseline: str
    theirs: Figure
    ours: Figure
    is_ratio: bool
    must: float
    aim: float | None
    verdict: str
    other_base: str  # that of the baseline, if it is not the patched kernel's
    most: float | None = None  # the figure that `must` stands for, if the limit is one
    buys: str = ""  # what more MSR accesses or IPIs than the baseline's are for

    @property
    def ratio(self) -> float | None:
        return self.ours.value / self.theirs.value if self.is_ratio and self.theirs.value else None


@dataclass(frozen=True)
class Growth:
    title: str
    figures: dict[int, tuple[Figure, Figure]]  # stock's and ours, by size
    must: float
    aim: float | None
    reason: str  # why `must` is not the usual limit
    buys: str  # as for a Line

    @property
    def largest(self) -> tuple[Figure, Figure]:
        return self.figures[max(self.figures)]

    @property
    def ratio(self) -> float:
        theirs, ours = self.largest
        return ours.value / theirs.value

    @property
    def holds(self) -> bool:
        theirs, ours = self.largest
        needs_more = ours.without_ticks().needs_more_than(theirs)
        return self.ratio <= self.must and (bool(self.buys) or not needs_more)


@dataclass(frozen=True)
class Sharing:
    title: str
    plain: Figure
    theirs: Figure | None  # stock's bperf, if it can do the work
    ours: Figure
    most: float | None

    @property
    def holds(self) -> bool:
        return self.ours.ran == 100 and (self.most is None or self.ours.value <= self.most)


def _accesses(theirs: Figure, ours: Figure) -> list[str]:
    return [f"{theirs.msrs:,.0f} → {ours.msrs:,.0f}", f"{theirs.ipis:,.0f} → {ours.ipis:,.0f}"]


def _purchases(lines: list[Line] | list[Growth]) -> str:
    rows = [[line.title, line.buys] for line in lines if line.buys]
    heading = ["More MSR accesses or IPIs", "What they buy"]
    return "\n" + table(heading, rows, {0, 1}) if rows else ""


def comparison(lines: list[Line]) -> str:
    def cells(line: Line) -> list[str]:
        def limit(value: float | None) -> str:
            return "" if value is None else format(value, ".2f" if line.is_ratio else "+.0f")

        result = (f"{line.ours.value - line.theirs.value:+.0f}" if line.ratio is None
                  else f"{line.ratio:.3f}")
        return [line.title, line.baseline, str(line.theirs), str(line.ours),
                f"{max(line.theirs.noise, line.ours.noise):,.0f}", result,
                limit(line.must) if line.most is None else f"≤ {line.most:,.0f}",
                limit(line.aim), *_accesses(line.theirs, line.ours), line.verdict]

    return table(["Work", "Against", "Theirs", "Patched", "Noise", "Ratio", "Must", "Aim",
                  "MSRs", "IPIs", "Verdict"], [cells(line) for line in lines],
                 {0, 1, 10}) + _purchases(lines)


def hotplug(figures: dict[int, tuple[Figure, Figure]]) -> str:
    """`figures` has a cycle's instructions and its longest stretch, by the number of events."""
    idle = figures[0][0].value
    rows = [[f"{events:,}", str(cycle), f"{cycle.noise:,.0f}",
             f"{(cycle.value - idle) / events:,.0f}" if events else "", str(stretch)]
            for events, (cycle, stretch) in figures.items()]
    return table(["Dormant events", "Offline and online", "Noise", "For each event",
                  "Longest with interrupts off"], rows, set())


def sharing(lines: list[Sharing], stock: str) -> str:
    def cells(line: Sharing) -> list[str]:
        figures = (line.plain, line.theirs, line.ours)
        return [line.title,
                *(cell for figure in figures
                  for cell in ((str(figure), f"{figure.ran:.0f}%") if figure else ("", ""))),
                f"{max(figure.noise for figure in figures if figure):,.0f}",
                "" if line.most is None else f"≤ {line.most:,.0f}",
                "holds" if line.holds else FAILS]

    return table(["Added to a switch by", "Plain perf stat", "Ran", f"bperf, {stock}", "Ran",
                  "bperf, patched", "Ran", "Noise", "Must", "Verdict"],
                 [cells(line) for line in lines], {0, 9})


def growth(lines: list[Growth]) -> str:
    def cells(line: Growth) -> list[str]:
        verdict = (FAILS if not line.holds else "priced" if line.reason else
                   "aim met" if line.aim and line.ratio <= line.aim else "holds")
        return [line.title, *(str(figure) for pair in line.figures.values() for figure in pair),
                f"{max(figure.noise for figure in line.largest):,.0f}", f"{line.ratio:,.3f}",
                f"{line.must:,.2f}", f"{line.aim:.2f}" if line.aim else "",
                *_accesses(*line.largest), verdict]

    heading = ["Work", *(f"{kernel}, {size:,}" for size in lines[0].figures
                         for kernel in ("Stock", "Patched")),
               "Noise", "Ratio", "Must", "Aim", "MSRs", "IPIs", "Verdict"]
    text = table(heading, [cells(line) for line in lines], {0, len(heading) - 1})
    if prices := [[line.title, line.reason] for line in lines if line.reason]:
        text += "\n" + table(["Priced work", "What it pays for"], prices, {0, 1})
    return text + _purchases(lines)


def chart(lines: list[Line]) -> str:
    """A bar for each ratio, with its limits marked."""
    bars = [(line, line.ratio) for line in lines
            if line.ratio is not None and (line.must or line.most is not None)]
    left, top, step, unit = 350, 56, 22, 380 / max([1.1, *(ratio for _, ratio in bars)])
    bottom = top + step * len(bars)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    def mark(x: float, y: float, height: float, style: str) -> str:
        return f'<path d="M{x:.1f} {y}v{height}" {style}/>'

    must, aim = 'stroke="#222" stroke-width="2"', 'stroke="#e08a00" stroke-width="2"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{bottom + 30}" '
             'font-family="sans-serif" font-size="12" fill="#222">',
             '<rect width="100%" height="100%" fill="#fff"/>',
             text(400, 20, "Kernel instructions, patched as a share of stock (emulated PMU; "
                           "shorter is cheaper)", "middle"),
             mark(left, 32, 14, must), text(left + 6, 43, "must"),
             mark(left + 56, 32, 14, aim), text(left + 62, 43, "aim")]
    for n, (verdict, colour) in enumerate(COLOURS.items()):
        x = left + 130 + 80 * n
        if any(line.verdict == verdict for line, _ in bars):
            parts += [f'<rect x="{x}" y="33" width="12" height="12" fill="{colour}"/>',
                      text(x + 16, 43, verdict)]
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts += [mark(left + unit * share, top, bottom - top, 'stroke="#ddd"'),
                  text(left + unit * share, bottom + 16, f"{share:g}", "middle")]
    for n, (line, ratio) in enumerate(bars):
        y = top + step * n
        against = f" (against {line.other_base})" if line.other_base else ""
        parts += [text(left - 8, y + 15, line.title + against, "end"),
                  f'<rect x="{left}" y="{y + 4}" width="{unit * max(ratio, 0):.1f}" height="14" '
                  f'fill="{COLOURS[line.verdict]}"/>',
                  mark(left + unit * line.must, y + 2, 18, must),
                  text(780, y + 15, f"{ratio:.2f}", "end")]
        if line.aim:
            parts.append(mark(left + unit * line.aim, y + 2, 18, aim))
    return "\n".join([*parts, "</svg>\n"])


def write(folder: Path, name: str, tables: str) -> None:
    """In cost.md, replace what lies between the marks called `name`, and keep the rest."""
    begin, end = f"<!-- {name}: begin -->\n", f"<!-- {name}: end -->\n"
    page, block = folder / "cost.md", begin + tables + end
    old = page.read_text() if page.exists() else ""
    new, found = re.subn(f"{re.escape(begin)}.*{re.escape(end)}", lambda _: block, old,
                         flags=re.DOTALL)
    page.write_text(new if found else old + block)
