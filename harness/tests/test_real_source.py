# SPDX-License-Identifier: GPL-2.0
"""The series itself, on each real base. Nothing is compiled."""

import contextlib
import io
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness import bases, cache
from harness.checks import selections
from harness.checks.stress import reverts
from harness.errors import Error
from harness.options import REPO, Options
from harness.project import Project
from harness.source import backports, changes, files, mail, save
from harness.source.git import Git, identity
from harness.source.patches import Series
from harness.steps import output
from harness.tests.small import contents


class Real(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        self.enterContext(mock.patch.dict(os.environ, TOPIC="", TESTS=""))
        self.project = Project(Options.from_environment())
        self.projects = [self.project.variant(base, "patched") for base in bases.every()]
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory(dir=cache.part("tmp"))))

    def test_the_backports_are_in_step(self):
        self.assertEqual(backports.complaints(REPO), [])

    def test_every_topic_has_a_letter(self):
        self.assertEqual([topic for topic in self.project.series.topics
                          if not (REPO / "patches" / topic / mail.LETTER).is_file()], [])

    def test_each_topic_applies_alone_and_takes_the_rest(self):
        self.assertEqual([problem for project in self.projects for problem in
                          selections.order_problems(project.stock, project.series)], [])

    def test_the_mailed_series_applies(self):
        for project in self.projects:
            source, folder = project.saved, self.top / project.base.name
            patches = mail.write_series(source, project.series, folder / "mail")
            self.assertIn(source.version, (folder / "mail/0000-cover-letter.txt").read_text())

            # Of the pristine tree, only the files that matter
            touched = source.git("diff", "--name-only", "base", source.revision).split()
            for name, file in files.in_revision(source.git, "base", touched).items():
                file.write(folder / "linux" / name)
            git = Git(folder / "linux")
            git("init", "-q")
            git("add", ".")
            git("commit", "-m", "Base", env=identity())
            git("am", *patches, env=identity())
            self.assertEqual(git("ls-tree", "-r", "HEAD"),
                             source.git("ls-tree", "-r", source.revision, "--", *touched))
            self.assertNotRegex(git("log", "--format=%B"), r"(?m)^(Topic|Original): ")

    def test_saving_the_work_trees_commits_changes_nothing(self):
        copy = self.top / "repo"
        shutil.copytree(REPO / "patches", copy / "patches")
        for project in self.projects:
            ours = changes.created_by(project.series.load())
            for name, file in files.in_folder(REPO, ours).items():
                file.write(copy / name)
        before = contents(copy)
        for project in self.projects:
            source, git = project.saved, Git(self.top / project.base.name)
            output(["git", "clone", "-q", "--bare", "--shared", source.git.folder, git.folder])
            git("update-ref", "HEAD", source.git.resolve(source.revision))
            save.save(git, Series(copy, project.base.name))
            after = contents(copy)
            self.assertEqual([file for file in {*before, *after}
                              if before.get(file) != after.get(file)], [])

    def test_every_fault_can_still_be_put_back(self):
        project = self.project.variant(bases.default().name, "patched")
        trees = [source.revision for _, source in reverts.faulty_sources(project).values()]
        self.assertEqual(len(set(trees)), len(trees))

    def test_a_dropped_option_is_named(self):
        builder = self.project.builder("patched")
        with self.assertRaisesRegex(Error, r"dropped(.|\n)*:\n  CONFIG_CGROUP_PERF=y$"), \
                builder.objects("kconfig-test", "Configuring") as (step, objects):
            builder.configure(step, objects, "CONFIG_64BIT=y\nCONFIG_CGROUP_PERF=y\n")
