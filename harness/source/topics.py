# SPDX-License-Identifier: GPL-2.0
"""patches/topics.toml: the topics in series order, and what each needs."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.errors import Error

NAME = r"[a-z][a-z0-9-]*"
KEYS = {"cures": str, "needs": list, "alone": bool}


@dataclass(frozen=True)
class Topic:
    name: str
    cures: str
    # Each is an earlier topic, or <topic>/<file name> for one patch of a topic that is `alone`.
    needs: tuple[str, ...]
    alone: bool  # each of its patches stands alone


def _topic(name: str, table: object, earlier: dict[str, Topic], names: Iterable[str]) -> Topic:
    if not re.fullmatch(NAME, name) or not isinstance(table, dict) or "cures" not in table:
        raise Error("a topic is a table, named in lower case, that says what it `cures`")
    for key, value in table.items():
        if type(value) is not KEYS.get(key):
            raise Error(f"{key} is none of: cures (a line), needs (a list), alone (true or false)")
    needs = tuple(map(str, table.get("needs", ())))
    for need in needs:
        topic, _, patch = need.partition("/")
        if topic not in names:
            raise Error(f"it needs {need}, but there is no topic {topic}")
        if topic not in earlier:
            raise Error(f"it needs {need}, which does not come before it")
        if patch and not earlier[topic].alone:
            raise Error(f"it needs {need}, but the patches of {topic} do not stand alone")
    if needs and table.get("alone"):
        raise Error("its patches stand alone, so it can need nothing")
    return Topic(name, table["cures"], needs, table.get("alone", False))


def load(file: Path) -> dict[str, Topic]:
    try:
        tables = tomllib.loads(file.read_text())
    except tomllib.TOMLDecodeError as error:
        raise Error(f"{file}: {error}") from None
    topics: dict[str, Topic] = {}
    for name, table in tables.items():
        try:
            topics[name] = _topic(name, table, topics, tables)
        except Error as error:
            raise Error(f"{file}: [{name}]: {error}") from None
    return topics


def with_needs(topics: dict[str, Topic], asked: Iterable[str]) -> set[str]:
    """The topics and single patches in `asked`, and all that they need."""
    wanted = set(asked)
    for topic in reversed(topics.values()):
        if topic.name in wanted:
            wanted.update(topic.needs)
    return wanted
