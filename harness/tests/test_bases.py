# SPDX-License-Identifier: GPL-2.0
"""A base is a file of data."""

import re
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import bases
from harness.errors import Error
from harness.options import HARNESS


class Bases(unittest.TestCase):
    def test_no_module_names_one(self):
        names = "|".join(map(re.escape, bases.every()))
        self.assertEqual([file for file in HARNESS.rglob("*.py") if "tests" != file.parent.name
                          and re.search(rf"\b({names})\b", file.read_text())], [])

    def test_each_mistake_is_named(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.object(bases, "__file__", str(folder / "__init__.py")))
        self.addCleanup(bases.every.cache_clear)
        for text, message in (('packet = "a"', "1.0.toml: .*packet"),
                              ('package = "a"\nsource = "b"', "either a `package` or a `source`"),
                              ('package = "a"', "must say mainline = true")):
            (folder / "1.0.toml").write_text(text)
            bases.every.cache_clear()
            with self.assertRaisesRegex(Error, message):
                bases.mainline()
