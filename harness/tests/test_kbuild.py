# SPDX-License-Identifier: GPL-2.0
"""The compiler's cache never gives a build an object of other sources."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness.build import kbuild


class Ccache(unittest.TestCase):
    def test_an_included_binary_is_not_taken_from_an_earlier_build(self):
        """That is how the compressed kernel gets into a bzImage."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            environment = {**os.environ, **kbuild.environment(), "CCACHE_DIR": f"{name}/ccache"}
            (folder / "wrap.S").write_text('.incbin "payload"\n')
            for payload in (b"the old kernel", b"the new kernel"):
                (folder / "payload").write_bytes(payload)
                subprocess.run(["ccache", "gcc", "-Wp,-MMD,wrap.d", "-c", "-o", "wrap.o", "wrap.S"],
                               cwd=folder, env=environment, check=True)
                self.assertTrue(payload in (folder / "wrap.o").read_bytes(), payload)
