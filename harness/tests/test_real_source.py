# SPDX-License-Identifier: GPL-2.0
"""The series itself, on the real base."""

import contextlib
import io
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import apply, cache, mail, save, stress_reverts
from harness.errors import Error
from harness.git import Git, identity
from harness.options import REPO, SERIES_BASE, Options
from harness.patches import Series
from harness.project import Project
from harness.steps import output


class Real(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        self.project = Project(Options.from_environment())
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory(dir=cache.part("tmp"))))

    def test_the_mailed_series_applies_and_saves_unchanged(self):
        series = self.project.series
        source = apply.patched(self.project.stock, series)
        patches = mail.write_series(source, series, self.top / "mail")
        self.assertIn(source.version, (self.top / "mail/0000-cover-letter.txt").read_text())

        # A pristine tree, of which only the files that matter are written out
        output(["git", "clone", "-q", "-n", source.git.folder, self.top / "linux"])
        git = Git(self.top / "linux")
        touched = source.git("diff", "--name-only", "base", source.revision).split()
        git("sparse-checkout", "set", "--no-cone", *(f"/{file}" for file in touched))
        git("checkout", "-q", "base")
        git("am", *patches, env=identity())
        self.assertEqual(git.resolve("HEAD^{tree}"),
                         source.git.resolve(f"{source.revision}^{{tree}}"))

        if len(patches) == len(series.load()):  # or else the base has gained a fix
            copy = Series(self.top / "repo", series.base)
            shutil.copytree(REPO, copy.repo, ignore=lambda folder, names: (
                [".git", "linux"] if Path(folder) == REPO else []))
            save.save(git, copy)
            if series.followed():
                # Saving may refresh its hunks after an edit to a shared file, but no more.
                series, copy = Series(REPO, SERIES_BASE), Series(copy.repo, SERIES_BASE)
            self.assertEqual(copy.key(), series.key())
            self.assertEqual((copy.folder / "series").read_text(),
                             (series.folder / "series").read_text())

    def test_every_fault_can_still_be_put_back(self):
        project = self.project.variant(SERIES_BASE, "patched")
        with mock.patch.dict(os.environ, TESTS=""):
            trees = [source.revision for _, source in
                     stress_reverts.faulty_sources(project).values()]
        self.assertEqual(len(set(trees)), len(trees))

    def test_a_dropped_option_is_named(self):
        builder = self.project.builder("patched")
        with self.assertRaisesRegex(Error, r"dropped(.|\n)*:\n  CONFIG_CGROUP_PERF=y$"), \
                builder.objects("kconfig-test", "Configuring") as (step, objects):
            builder.configure(step, objects, "CONFIG_64BIT=y\nCONFIG_CGROUP_PERF=y\n")
