# SPDX-License-Identifier: GPL-2.0
"""The series as mail: a cover letter and numbered patches."""

from pathlib import Path

from harness.errors import Error
from harness.source.git import Source, user_identity
from harness.source.patches import Series, read, write


def format_patches(source: Source, folder: Path, *options: str) -> list[Path]:
    """The path leaves out a fix that the base has gained, whose empty file would stop git am."""
    names = source.git("format-patch", "--no-signature", "-o", folder, *options,
                       f"base..{source.revision}", "--", ".", env=user_identity())
    return [Path(name) for name in names.splitlines()]


def _sections(source: Source, series: Series) -> str:
    """The headings of the series file, each with the numbers of its patches."""
    mailed = source.git("log", "--reverse", "--format=%s", f"base..{source.revision}",
                        "--", ".").splitlines()
    numbers: dict[str, list[int]] = {}
    title = ""
    for patch in series.load():
        comments = [line for line in patch.heading if line.strip() and "SPDX" not in line]
        title = comments[0].lstrip("# ") if comments else title
        if patch.subject in mailed:
            numbers.setdefault(title, []).append(mailed.index(patch.subject) + 1)
    return "\n".join(f"{f'{each[0]}-{each[-1]}' if each[1:] else each[0]:>8}  {title}"
                     for title, each in numbers.items())


def write_series(source: Source, series: Series, folder: Path) -> list[Path]:
    """The letter is not named *.patch, so that `git am *.patch` does not stop at it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Error(f"{folder} is not an empty directory: remove it, or set OUT")
    cover, *patches = format_patches(source, folder, "--cover-letter")
    subject, _, body = (read(series.letter).replace("@VERSION@", source.version)
                        .replace("@SECTIONS@", _sections(source, series)).partition("\n\n"))
    write(cover.with_suffix(".txt"), read(cover).replace("*** SUBJECT HERE ***", subject)
          .replace("*** BLURB HERE ***", body.rstrip()))
    cover.unlink()
    return patches
