# SPDX-License-Identifier: GPL-2.0
"""Read the commits of a work tree as patches, and refuse what the repo could not store."""

import re
from dataclasses import dataclass

from harness.errors import Error
from harness.source import trailers
from harness.source.git import Git
from harness.source.patches import Patch
from harness.source.topics import Topic

# The folders of the kernel tree that the repo mirrors.
MIRRORED = ("Documentation/", "arch/", "drivers/", "include/", "kernel/", "tools/")


@dataclass(frozen=True)
class Commit:
    id: str
    patch: Patch


def diff(git: Git, *args: str) -> str:
    """As it is stored: without the ids of the blobs, which differ between bases."""
    text = git.raw("diff-tree", "-r", "-p", "--no-commit-id", "--no-renames", *args)
    return re.sub(r"^index .*\n", "", text, flags=re.MULTILINE)


def _patch(git: Git, commit: str, message: str, topic_before: str) -> Patch:
    creates = git("diff-tree", "-r", "--no-commit-id", "--no-renames", "--diff-filter=A",
                  "--name-only", commit).splitlines()
    slug = re.sub(r"\W+", "-", message.partition("\n")[0].lower())[:64].strip("-")
    return Patch(" ".join(trailers.values(message, "Topic")) or topic_before, f"{slug}.patch",
                 trailers.removed(message), tuple(creates), diff(git, "--diff-filter=a", commit),
                 trailers.values(message, "With"))


def _problem(patch: Patch, earlier: list[Patch], topics: list[str]) -> str:
    if patch.subject.startswith(("fixup!", "squash!", "amend!")):
        return "is no patch: run git rebase -i --autosquash base"
    if not patch.topic:
        return "is the first commit, and needs a trailer 'Topic: <name>'"
    for name in (patch.topic, *patch.only_with):
        if name not in topics:
            return f"names the topic '{name}', which is not one of: {', '.join(topics)}"
    if earlier and topics.index(patch.topic) < topics.index(earlier[-1].topic):
        return (f"is of {patch.topic} but follows a commit of {earlier[-1].topic}: keep each "
                "topic together, in the order of topics.toml")
    if any(patch.subject == other.subject or patch.id == other.id for other in earlier):
        return "has the subject, or would get the file name, of an earlier commit: reword it"
    if re.search(r"^(---(\s|$)|diff -|Index: )", patch.message, re.MULTILINE):
        return "has a line in its message that git am would take for the start of the diff"
    if re.search(r"^(deleted file mode|Binary files) ", patch.diff, re.MULTILINE):
        return "deletes a file or changes a binary one, which the repo cannot store"
    for file in patch.creates:
        if not file.startswith(MIRRORED):
            return f"creates {file}, outside {' '.join(MIRRORED)}"
    return ""


def read(git: Git, topics: dict[str, Topic]) -> list[Commit]:
    """From the tag `base` to HEAD."""
    if git("rev-list", "--merges", "base..HEAD"):
        raise Error("the work tree has a merge commit: rebase it onto the tag 'base'")
    ids: list[str] = []
    patches: list[Patch] = []
    for entry in git("log", "-z", "--reverse", "--format=%H %B", "base..HEAD").split("\0")[:-1]:
        commit, _, message = entry.partition(" ")
        patch = _patch(git, commit, message, patches[-1].topic if patches else "")
        if problem := _problem(patch, patches, list(topics)):
            raise Error(f"'{patch.subject}' {problem}")
        ids.append(commit)
        patches.append(patch)
    return list(map(Commit, ids, patches))
