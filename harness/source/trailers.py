# SPDX-License-Identifier: GPL-2.0
"""The lines by which a commit says where its patch belongs. No stored or mailed patch has them."""

import re

from harness.source.patches import Patch
from harness.source.topics import NAME

TRAILER = rf"^(Topic|With): ({NAME}(?: {NAME})*)(?:\n|\Z)"


def added(patch: Patch) -> str:
    """The message of the patch's commit."""
    return (f"{patch.message}\n\nTopic: {patch.topic}\n"
            + "".join(f"With: {name}\n" for name in patch.only_with))


def values(message: str, key: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for found, names in re.findall(TRAILER, message, re.MULTILINE)
                               if found == key for name in names.split()))


def removed(message: str) -> str:
    """They need not be last: a squash, or a note that is added later, leaves them in the middle."""
    paragraphs = (re.sub(TRAILER, "", paragraph, flags=re.MULTILINE).rstrip("\n")
                  for paragraph in message.split("\n\n"))
    return "\n\n".join(filter(None, paragraphs))
