# SPDX-License-Identifier: GPL-2.0
"""Find where a hunk belongs in a file, by its text alone.

Git takes the match that is nearest to the hunk's line number. With a topic left out, or on another
base, that number is far off, and core.c has many places that look alike. Here a hunk goes to the
one place that matches more of its context than any other, or else nowhere. If only a part of its
context matches, there must be no sign that its own place is another, which an edit has spoiled.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

NO_NEWLINE = "\n\\ No newline at end of file\n"
USUAL_CONTEXT = 3


def lines_of(text: str) -> list[str]:
    """Unlike str.splitlines(), this takes a form feed for an ordinary character."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


@dataclass(frozen=True)
class Hunk:
    header: str
    lines: tuple[str, ...]  # each begins with " ", "-" or "+"

    def __str__(self) -> str:
        return f"{self.header}\n" + "".join(line if line.endswith("\n") else line + NO_NEWLINE
                                            for line in self.lines)

    def reversed(self) -> "Hunk":
        signs = {" ": " ", "-": "+", "+": "-"}
        return replace(self, lines=tuple(signs[line[0]] + line[1:] for line in self.lines))

    def numbered(self, old: int, new: int, remark: str = "") -> "Hunk":
        """With a header that says that it begins at these lines."""
        counts = [sum(line[0] != sign for line in self.lines) for sign in "+-"]
        return replace(self, header=f"@@ -{old if counts[0] else 0},{counts[0]} "
                                    f"+{new if counts[1] else 0},{counts[1]} @@"
                                    f"{remark or self.header.split('@@', 2)[2]}")

    @property
    def first_line(self) -> int:
        return int(re.split(r"[-, ]", self.header)[2])

    @property
    def heading(self) -> str:
        """The start of the last line before it that begins with a word: mostly, its function."""
        return self.header.split("@@", 2)[2].strip()

    @cached_property
    def above(self) -> list[str]:
        """The context before the first change, from there outwards."""
        return [line[1:] for line in takewhile(lambda line: line[0] == " ", self.lines)][::-1]

    @cached_property
    def below(self) -> list[str]:
        return [line[1:] for line in takewhile(lambda line: line[0] == " ", self.lines[::-1])][::-1]

    def without(self, sign: str) -> str:
        """The text from the first change to the last: before them for "+", after them for "-"."""
        return "".join(line[1:] for line in
                       self.lines[len(self.above):len(self.lines) - len(self.below)]
                       if line[0] != sign)


@dataclass(frozen=True)
class Place:
    """Where in a text a hunk's changes go, and how many lines of context match on each side."""

    hunk: Hunk
    start: int
    end: int
    above: int
    below: int

    @property
    def unmatched(self) -> int:
        return len(self.hunk.above) - self.above + len(self.hunk.below) - self.below

    def narrowed(self) -> Hunk:
        """With only the context that matches."""
        hunk = self.hunk
        return replace(hunk, lines=hunk.lines[len(hunk.above) - self.above:
                                              len(hunk.lines) - len(hunk.below) + self.below])


def parse(diff: str) -> tuple[str, list[Hunk]]:
    """The header of one file's diff, and its hunks."""
    head, *parts = re.split(r"^(?=@@ -)", diff, flags=re.MULTILINE)
    hunks = []
    for part in parts:
        header, *lines = lines_of(part)
        marks = {number for number, line in enumerate(lines) if line[0] == "\\"}
        hunks.append(Hunk(header[:-1], tuple(
            line[:-1] if number + 1 in marks else " \n" if line == "\n" else line
            for number, line in enumerate(lines) if number not in marks)))
    return head, hunks


def _ends_in_lines(text: str, end: int, lines: str) -> bool:
    start = end - len(lines)
    return text.endswith(lines, 0, end) and (not start or text[start - 1] == "\n")


def _matches(text: str, hunk: Hunk) -> Iterator[Place]:
    """One line must match on each side. A side that has no context is an end of the file."""
    first, last = "".join(hunk.above[:1]), "".join(hunk.below[:1])
    inner, at = first + hunk.without("+") + last, -1
    while (at := text.find(inner, at + 1)) >= 0:
        start, end = at + len(first), at + len(inner) - len(last)
        if at and (not first or text[at - 1] != "\n"):
            continue
        if not last.endswith("\n") and at + len(inner) < len(text):
            continue
        above = max(count for count in range(len(hunk.above) + 1)
                    if _ends_in_lines(text, start, "".join(hunk.above[:count][::-1])))
        below = max(count for count in range(len(hunk.below) + 1)
                    if text.startswith("".join(hunk.below[:count]), end))
        yield Place(hunk, start, end, above, below)


def _is_under_heading(text: str, at: int, hunk: Hunk) -> bool:
    own = {line[1:] for line in hunk.lines}
    headings = re.findall(r"^[A-Za-z_$].*\n", text[:at], re.MULTILINE)
    return next((line for line in headings[::-1] if line not in own), "").startswith(hunk.heading)


def _is_in_doubt(text: str, place: Place) -> bool:
    """Of a partial match. An edit leaves one side of the context whole, which shows its place."""
    hunk, lines = place.hunk, f"\n{text}"
    has_heading = f"\n{hunk.heading}" in lines
    if has_heading and not _is_under_heading(text, place.start, hunk):
        return True
    above, below = "".join(hunk.above[::-1]), "".join(hunk.below)
    sides = [found.start() == here
             for side, here in ((above, place.start - len(above)), (below, place.end)) if side
             for found in re.finditer(f"(?=\n{re.escape(side)})", lines)
             if not has_heading or _is_under_heading(text, found.start(), hunk)]
    return not all(sides) or not (has_heading or sides)


def best_places(text: str, hunk: Hunk) -> list[Place]:
    """The hunk applies if there is exactly one."""
    places = list(_matches(text, hunk))
    least = min((place.unmatched for place in places), default=0)
    best = [place for place in places if place.unmatched == least]
    return [] if least and len(best) == 1 and _is_in_doubt(text, best[0]) else best


def unambiguous(diff: Callable[[int], str], before: str, after: str) -> str:
    """One file's diff, with more context in each hunk that would fit in two places, either way.

    diff() makes it with a given number of lines of context.
    """
    context = USUAL_CONTEXT
    head, hunks = parse(diff(context))
    while unsure := [hunk for hunk in hunks
                     if best_places(before, hunk)[1:] or best_places(after, hunk.reversed())[1:]]:
        context += 1 + context // 8
        narrow, hunks = hunks, []
        for wide in reversed(parse(diff(context))[1]):
            inside = [hunk for hunk in narrow if hunk.first_line >= wide.first_line]
            narrow = narrow[:len(narrow) - len(inside)]
            hunks[:0] = [wide] if set(inside) & set(unsure) else inside
    return head + "".join(map(str, hunks))
