# SPDX-License-Identifier: GPL-2.0
"""The series as mail: a cover letter and numbered patches."""

from pathlib import Path

from .errors import Error
from .git import Source, user_identity
from .patches import read, write


def format_patches(source: Source, folder: Path, *options: str) -> list[Path]:
    names = source.git("format-patch", "--no-signature", "-o", folder, *options,
                       f"base..{source.revision}", env=user_identity())
    return [Path(name) for name in names.splitlines()]


def write_series(source: Source, letter: Path, folder: Path) -> list[Path]:
    """The letter is not named *.patch, so that `git am *.patch` does not stop at it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Error(f"{folder} is not an empty directory: remove it, or set OUT")
    cover, *patches = format_patches(source, folder, "--cover-letter")
    subject, _, body = read(letter).replace("@VERSION@", source.version).partition("\n\n")
    write(cover.with_suffix(".txt"), read(cover).replace("*** SUBJECT HERE ***", subject)
          .replace("*** BLURB HERE ***", body.rstrip()))
    cover.unlink()
    return patches
