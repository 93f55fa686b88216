# SPDX-License-Identifier: GPL-2.0
"""The parts of make check-series that take each topic alone, and each patch that stands alone."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from harness import bases, debian
from harness.build.kbuild import PERF_INPUTS
from harness.errors import Error
from harness.project import Project
from harness.source import apply, changes, index, overview, user_tree
from harness.source.changes import Change
from harness.source.git import Source
from harness.source.index import Fit
from harness.source.patches import Series
from harness.steps import JOBS, say

# What a topic may come to, with all that it needs
MOST_PATCHES = 60


def alone(series: Series) -> list[str]:
    """Each value of TOPIC to try, in series order, so that a build reuses most of the last."""
    patches = [patch for patch in series.load() if not patch.empty]
    asked = set(series.asked or series.topics)
    names = []
    for topic in series.topics.values():
        own = [patch.id for patch in patches if patch.topic == topic.name]
        if topic.alone:
            names += [name for name in own if asked & {topic.name, name}]
        if own and topic.name in asked:
            names.append(topic.name)
    return names


def _check_order(stock: Source, series: Series, everything: list[Change], whole: Source) -> None:
    """`series` asks for one topic, or for one patch."""
    (name,) = series.asked
    if (size := overview.size(series, name)) > MOST_PATCHES:
        raise Error(f"it comes to {size} patches with its needs, and {MOST_PATCHES} are allowed")
    ids, touched = {patch.id for patch in series.selected()}, changes.files(everything)
    with index.scratch(stock.git) as files:
        files.load(whole.revision, touched)
        expected = files.entries()
        files.load("base", touched)
        for change in everything:
            if change.patch.id in ids and files.take(change.diff) is Fit.CONFLICT:
                raise Error(apply.misfit(files, change, "the base and what it needs"))
        if name in series.topics:
            try:
                user_tree.add_topics(files, replace(series, asked=()), everything)
            except Error as error:
                raise Error(f"when the other topics are added to it, {error}") from None
            if differ := [file for file, entry in files.entries().items()
                          if entry != expected[file]]:
                raise Error("adding the other topics to it does not give the whole series' "
                            + ", ".join(differ))


def order_problems(stock: Source, series: Series) -> list[str]:
    whole = replace(series, asked=())
    source, everything = apply.patched(stock, whole), changes.selected(whole)

    def problem(name: str) -> str:
        try:
            _check_order(stock, replace(series, asked=(name,)), everything, source)
        except Error as error:
            return f"BASE={series.base} TOPIC={name}: {error}"
        return ""

    with ThreadPoolExecutor(JOBS) as pool:
        return list(filter(None, pool.map(problem, alone(series))))


def _each_base(project: Project) -> list[Project]:
    names = [project.base.name] if os.environ.get("BASE") else list(bases.every())
    return [project.variant(name, "patched") for name in names]


def order(project: Project) -> None:
    if problems := [problem for each in _each_base(project)
                    for problem in order_problems(each.saved.stock(), each.series)]:
        raise Error("\n".join(problems))


def _build(project: Project) -> None:
    """As make test does, which then finds it all built."""
    builder = project.builder_of(project.saved, project.checkout)
    builder.kernel(project.options.flavor)
    if builder.source.ids(*PERF_INPUTS) != project.stock.ids(*PERF_INPUTS):
        builder.perf()
    builder.tests()


def builds(project: Project) -> None:
    failed = []
    for each in _each_base(project):
        debian.require(each.packages(), install=True)
        for name in alone(each.series):
            title = f"BASE={each.base.name} TOPIC={name}"
            say(f"=== {title}")
            try:
                _build(Project(replace(each.options, topics=(name,))))
            except Error as error:
                say(f"error: {error}")
                failed.append(title)
    if failed:
        raise Error("these do not build alone:\n  " + "\n  ".join(failed))
