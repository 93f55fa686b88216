# SPDX-License-Identifier: GPL-2.0
"""The patch files of the other bases, and whether they are in step with mainline's."""

import re
from pathlib import Path

from harness import bases
from harness.source.patches import ORIGINAL, Line, Patch, Series


def stored(series: Series) -> list[Patch]:
    """Every patch file in a base's folder, whether or not a series file leads to it."""
    return [Patch.read(series.folder, file.parts[-3], Line(file.name, file.parts[-2]))
            for file in sorted(series.folder.glob("*/*/*.patch"))]


def has_note(patch: Patch, base: str) -> bool:
    return bool(re.search(rf"^\[ ?{re.escape(base)}: .+\]$", patch.message,
                          re.MULTILINE | re.DOTALL))


def complaints(repo: Path) -> list[str]:
    """Backports whose original has changed, and files and names that lead nowhere."""
    mainline = Series(repo, bases.mainline().name)
    originals = {patch.id: patch for patch in mainline.load()}
    used = {patch.path: patch for base in bases.every() for patch in Series(repo, base).load()}
    found = mainline.unknown_names()
    found += [f"patches/{path} is in no base's series: remove it"
              for file in sorted(mainline.folder.rglob("*.patch"))
              if (path := file.relative_to(mainline.folder)) not in used]
    for patch in used.values():
        if patch.base and (original := originals.get(patch.id)):
            if patch.original != original.digest():
                found.append(f"patches/{original.path} has changed since patches/{patch.path} was "
                             f"made from it. Carry the change over in `make tree BASE={patch.base}`"
                             ", or if the backport needs none, give it this line:\n"
                             f"  {ORIGINAL}{original.digest()}")
    return found
