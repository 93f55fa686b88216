# SPDX-License-Identifier: GPL-2.0
"""The series as mail: a cover letter and numbered patches."""

import textwrap
from pathlib import Path

from harness.errors import Error
from harness.source import trailers
from harness.source.git import Source, user_identity
from harness.source.patches import Series, read, write

LETTER = "cover-letter.txt"
LISTING = "@TOPICS@"


def _range(source: Source) -> tuple[str, ...]:
    """The path leaves out the empty commits, whose files would stop git am."""
    return f"base..{source.revision}", "--", "."


def format_patches(source: Source, folder: Path, *options: str) -> list[Path]:
    names = source.git("format-patch", "--no-signature", "--no-renames", "-o", folder, *options,
                       *_range(source), env=user_identity())
    files = [Path(name) for name in names.splitlines()]
    for file in files:
        message, separator, diff = read(file).partition("\n---\n")
        if separator:
            # The blank line that ends the headers is needed even if no body follows.
            message = trailers.removed(message)
            write(file, message + ("" if "\n\n" in message else "\n") + separator + diff)
    return files


def _numbers(source: Source) -> dict[str, list[int]]:
    """Of each topic's patches."""
    numbers: dict[str, list[int]] = {}
    messages = source.git("log", "-z", "--reverse", "--format=%B", *_range(source)).split("\0")
    for number, message in enumerate(messages[:-1], 1):
        numbers.setdefault(trailers.values(message, "Topic")[0], []).append(number)
    return numbers


def _listing(series: Series, numbers: dict[str, list[int]]) -> str:
    def rows(topics: list[str]) -> str:
        return "\n".join(textwrap.fill(
            f"{topic}: {series.topics[topic].cures}", 74, subsequent_indent=" " * 11,
            initial_indent=f"{'-'.join(map(str, sorted({each[0], each[-1]}))):>9}  ")
            for topic, each in numbers.items() if topic in topics)

    asked = series.asked_topics or set(numbers)
    own = [topic for topic in numbers if topic in asked]
    if not (needed := [topic for topic in numbers if topic not in asked]):
        return f"The patches, by topic and by what it cures:\n\n{rows(own)}"
    return ("These patches are of other topics, and are here because they are needed.\n"
            "Each line says what its topic cures:\n\n"
            f"{rows(needed)}\n\nThese are the series' own:\n\n{rows(own)}")


def _letter(series: Series) -> str:
    """That of the one topic, or else the general one."""
    asked = series.asked_topics
    letter = read(series.folder / (asked.pop() if len(asked) == 1 else "") / LETTER).rstrip()
    return letter if LISTING in letter else f"{letter}\n\n{LISTING}"


def write_series(source: Source, series: Series, folder: Path) -> list[Path]:
    """The letter is not named *.patch, so that `git am *.patch` does not stop at it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Error(f"{folder} is not an empty directory: remove it, or set OUT")
    series.require_patches()
    if not (numbers := _numbers(source)):
        raise Error(f"Linux {source.version} has all of these patches already")
    subject, _, body = (_letter(series).replace("@VERSION@", source.version)
                        .replace(LISTING, _listing(series, numbers)).partition("\n\n"))
    cover, *patches = format_patches(source, folder, "--cover-letter")
    write(cover.with_suffix(".txt"), read(cover).replace("*** SUBJECT HERE ***", subject)
          .replace("*** BLURB HERE ***", body))
    cover.unlink()
    return patches
