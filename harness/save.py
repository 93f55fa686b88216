# SPDX-License-Identifier: GPL-2.0
"""Turn commits back into the stored series."""

import re

from .errors import Error
from .git import Git
from .patches import Patch, Series, write

# The folders of the kernel tree that the repo mirrors.
MIRRORED = ("Documentation/", "arch/", "drivers/", "include/", "kernel/", "tools/")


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


def _from_commits(git: Git, stored: list[Patch]) -> list[Patch]:
    """A patch keeps its file for as long as it keeps its subject."""
    if git("rev-list", "--merges", "base..HEAD"):
        raise Error("the work tree has a merge commit: rebase it onto the tag 'base'")
    before = {patch.subject: patch for patch in stored}
    patches: list[Patch] = []
    for commit in git.commits("HEAD"):
        patch = _from_commit(git, commit)
        old = before.get(patch.subject)
        empty = not patch.diff and not patch.creates
        if old and (empty or _without_line_numbers(old) == _without_line_numbers(patch)):
            patch = old
        elif old:
            patch.name, patch.heading = old.name, old.heading
        elif empty or patch.subject.startswith(("fixup!", "squash!", "amend!")):
            raise Error(f"'{patch.subject}' is no patch: run git rebase -i --autosquash base")
        else:
            slug = re.sub(r"\W+", "-", patch.subject.lower())[:64].strip("-")
            patch.name = f"{'' if patch.diff else '../common/'}{slug}.patch"
        if any(patch.name == other.name for other in patches):
            raise Error(f"two commits would be saved as {patch.name}: reword one subject")
        patches.append(patch)
    return patches


def save(git: Git, series: Series) -> None:
    stored = series.load()
    patches = _from_commits(git, stored)
    kept = {patch.name: patch for patch in patches}

    # The heading of a patch that has gone passes to the next that stays.
    orphaned: list[str] = []
    for old in stored:
        orphaned += old.heading
        if old.name in kept:
            kept[old.name].heading, orphaned = orphaned, []

    ours = [file for patch in patches for file in patch.creates]
    for file in ours:
        write(series.repo / file, git.raw("cat-file", "blob", f"HEAD:{file}"))
        executable = git("ls-tree", "HEAD", "--", file).startswith("100755")
        (series.repo / file).chmod(0o755 if executable else 0o644)
    for patch in patches:
        write(series.folder / patch.name, patch.text())
    write(series.folder / "series",
          "".join(f"{line}\n" for patch in patches for line in (*patch.heading, patch.name)))
    for old in stored:
        if old.name not in kept:
            (series.folder / old.name).unlink()
        for file in set(old.creates) - set(ours):
            (series.repo / file).unlink()
