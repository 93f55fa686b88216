# SPDX-License-Identifier: GPL-2.0
"""The C programs in our kernel pages build with this machine's headers, which lack our uapi."""

import re
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

from harness.options import REPO

PAGES = REPO / "Documentation/userspace-api/perf"
# A block, whether a directive or a literal one, is all that is indented below its first line.
BLOCK = re.compile(r"^( *)(?:\.\. code-block:: c|\S.*::)\n((?:\n|\1 .*\n)+)", re.MULTILINE)


def programs(page):
    """The blocks that have a main(). The others are fragments."""
    return [textwrap.dedent(block) for _, block in BLOCK.findall(page) if "main(" in block]


class Examples(unittest.TestCase):
    def test_a_program_ends_with_its_indentation(self):
        page = (".. code-block:: c\n\n  int a;\n\n  int main(void) {}\n\nText::\n\n  int b;\n\n"
                "* An item::\n\n    int main() {}\n")
        self.assertEqual([text.strip() for text in programs(page)],
                         ["int a;\n\nint main(void) {}", "int main() {}"])

    def test_each_program_builds(self):
        found = [(page.name, text) for page in sorted(PAGES.glob("*.rst"))
                 for text in programs(page.read_text())]
        self.assertTrue(found, f"no C program in {PAGES}")
        for name, text in found:
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                gcc = subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-x", "c", "-",
                                      "-o", Path(folder, "example")],
                                     input=text, capture_output=True, text=True)
                self.assertEqual(gcc.returncode, 0, gcc.stderr)
