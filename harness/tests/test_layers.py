# SPDX-License-Identifier: GPL-2.0
"""Imports run one way."""

import ast
import unittest

from harness.options import HARNESS

PLUMBING = ("errors", "cache", "steps", "bases", "options", "debian")
LAYERS = (*PLUMBING, "source", "build", "guest", "project", "checks", "__main__", "tests")


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(HARNESS.parent).parts[:-node.level] if node.level else ()
            module = [*package, *filter(None, (node.module or "").split("."))]
            yield from ([*module, alias.name] for alias in node.names)


class Layers(unittest.TestCase):
    def test_no_module_imports_from_a_later_stage(self):
        for file in set(HARNESS.rglob("*.py")) - {HARNESS / "__init__.py"}:
            layer = file.relative_to(HARNESS).parts[0].removesuffix(".py")
            allowed = LAYERS[:LAYERS.index(layer) + 1]
            for name in imported(file):
                if name[0] == "harness":
                    self.assertIn(name[1], allowed, file)
