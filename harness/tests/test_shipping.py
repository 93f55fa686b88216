# SPDX-License-Identifier: GPL-2.0
"""The config that make deb takes, and what stands in for a link in make check-series."""

import contextlib
import gzip
import io
import tempfile
import unittest
from pathlib import Path

from harness.build.deb import read_config
from harness.errors import Error
from harness.checks.series import Symbols, check_links

NEEDED = "CONFIG_X86_64=y\nCONFIG_PERF_EVENTS=y\n"


class Config(unittest.TestCase):
    def setUp(self):
        self.said = self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory()), "my config")

    def read(self, content):
        self.file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_config(self.file)

    def test_each_refusal_names_its_cause(self):
        with self.assertRaisesRegex(Error, "is not a file"):
            read_config(self.file)
        for content, cause in ((gzip.compress(NEEDED.encode()), "unpack it"),
                               ("", "not a kernel config"),
                               ("CONFIG_ARM64=y\nCONFIG_PERF_EVENTS=y\n", "lacks CONFIG_X86_64"),
                               ("CONFIG_X86_64=y\n", "lacks CONFIG_PERF_EVENTS")):
            with self.assertRaisesRegex(Error, cause):
                self.read(content)

    def test_only_the_keys_of_another_tree_go(self):
        kept = (NEEDED + 'CONFIG_MODULE_SIG_KEY="certs/signing_key.pem"\n'
                'CONFIG_SYSTEM_REVOCATION_KEYS="/etc/revoked.pem"\n')
        self.assertEqual(self.read(kept + 'CONFIG_SYSTEM_TRUSTED_KEYS="debian/certs/a.pem"\n'),
                         kept)
        self.assertIn("debian/certs/a.pem", self.said.getvalue())


class Links(unittest.TestCase):
    def test_a_call_ahead_of_its_definition_is_named(self):
        states = {"at 'first'": Symbols({"old"}, {"printk"}),
                  "at 'second'": Symbols({"old"}, {"printk", "new"}),
                  "at 'third'": Symbols({"old", "new"}, {"printk", "new"})}
        with self.assertRaisesRegex(Error, "^at 'second', nothing defines new$"):
            check_links(states)
