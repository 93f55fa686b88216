# SPDX-License-Identifier: GPL-2.0
"""Turn commits back into the stored series."""

import re
from dataclasses import replace

from harness.errors import Error
from harness.source.git import Git
from harness.options import SERIES_BASE
from harness.source.patches import Patch, Series, write

# The folders of the kernel tree that the repo mirrors.
MIRRORED = ("Documentation/", "arch/", "drivers/", "include/", "kernel/", "tools/")
COMMON = "../common/"


def _without_line_numbers(patch: Patch) -> str:
    return re.sub(r"^@@ \S+ \S+ @@", "@@", patch.text(), flags=re.MULTILINE)


def _from_commit(git: Git, commit: str) -> Patch:
    message = git("log", "-1", "--format=%B", commit)
    compare = ("diff-tree", "-r", "--no-commit-id", "--no-renames", commit)
    creates = git(*compare, "--diff-filter=A", "--name-only").splitlines()
    diff = git.raw(*compare, "--diff-filter=a", "-p")
    patch = Patch("", message, creates, re.sub(r"^index .*\n", "", diff, flags=re.MULTILINE))
    if re.search(r"^(deleted file mode|Binary files) ", diff, re.MULTILINE):
        raise Error(f"'{patch.subject}' deletes a file or changes a binary one, "
                    "which the repo cannot store")
    for file in creates:
        if not file.startswith(MIRRORED):
            raise Error(f"'{patch.subject}' creates {file}, outside {' '.join(MIRRORED)}")
    return patch


def _difference(git: Git, series: Series, file: str) -> str:
    """The diff that makes the work tree's file out of the repo's."""
    theirs = git("hash-object", "-w", "--no-filters", series.repo / file)
    _, marker, hunks = git.raw("diff", theirs, f"HEAD:{file}").partition("\n@@ ")
    return marker and f"diff --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}{marker}{hunks}"


def _name(patch: Patch, series: Series) -> str:
    slug = re.sub(r"\W+", "-", patch.subject.lower())[:64].strip("-")
    return f"{'' if patch.diff or series.base != SERIES_BASE else COMMON}{slug}.patch"


def _from_commits(git: Git, series: Series, borrowed: set[str]) -> list[Patch]:
    """A patch keeps its file for as long as it keeps its subject.

    Only the first base writes common patches. Another lists one while it has the very same.
    """
    if git("rev-list", "--merges", "base..HEAD"):
        raise Error("the work tree has a merge commit: rebase it onto the tag 'base'")
    before = {patch.subject: patch for patch in series.load()}
    common = {patch.text(): patch.name for patch in series.followed()
              if patch.name.startswith(COMMON)}
    patches: list[Patch] = []
    for commit in git.commits("HEAD"):
        patch = _from_commit(git, commit)
        patch.diff += "".join(_difference(git, series, file)
                              for file in patch.creates if file in borrowed)
        old = before.get(patch.subject)
        empty = not patch.diff and not patch.creates
        if old and (empty or _without_line_numbers(old) == _without_line_numbers(patch)):
            patch = old
        elif old:
            patch.name, patch.heading = old.name, old.heading
            if series.base != SERIES_BASE and old.name.startswith(COMMON):
                patch.name = _name(patch, series)
        elif empty or patch.subject.startswith(("fixup!", "squash!", "amend!")):
            raise Error(f"'{patch.subject}' is no patch: run git rebase -i --autosquash base")
        else:
            patch.name = _name(patch, series)
        patch = replace(patch, name=common.get(patch.text(), patch.name))
        if any(patch.name == other.name for other in patches):
            raise Error(f"two commits would be saved as {patch.name}: reword one subject")
        patches.append(patch)
    return patches


def save(git: Git, series: Series) -> None:
    stored, others = series.load(), series.others()
    borrowed = {file for patch in series.followed() for file in patch.creates}
    patches = _from_commits(git, series, borrowed)
    kept = {patch.subject: patch for patch in patches}

    # The heading of a patch that has gone passes to the next that stays.
    orphaned: list[str] = []
    for old in stored:
        orphaned += old.heading
        if old.subject in kept:
            kept[old.subject].heading, orphaned = orphaned, []

    ours = [file for patch in patches for file in patch.creates]
    for file in set(ours) - borrowed:
        write(series.repo / file, git.raw("cat-file", "blob", f"HEAD:{file}"))
        executable = git("ls-tree", "HEAD", "--", file).startswith("100755")
        (series.repo / file).chmod(0o755 if executable else 0o644)
    for patch in patches:
        write(series.folder / patch.name, patch.text())
    write(series.folder / "series",
          "".join(f"{line}\n" for patch in patches for line in (*patch.heading, patch.name)))

    # What another series still uses stays.
    used = {patch.name for patch in patches}
    used.update(patch.name for patch in others if patch.name.startswith(COMMON))
    ours += [file for patch in others for file in patch.creates]
    for old in stored:
        if old.name not in used:
            (series.folder / old.name).unlink()
        for file in set(old.creates) - set(ours):
            (series.repo / file).unlink()
