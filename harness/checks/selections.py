# SPDX-License-Identifier: GPL-2.0
"""The parts of make check-series that take each topic alone, and each patch that stands alone."""

import os
from dataclasses import replace

from harness import bases, debian
from harness.build.kbuild import PERF_INPUTS
from harness.errors import Error
from harness.project import Project
from harness.source import apply, changes, files, overview, user_tree
from harness.source.changes import Change
from harness.source.files import Files, Fit
from harness.source.git import Source
from harness.source.patches import Series
from harness.steps import say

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


def _applied(stock: Files, todo: list[Change]) -> Files:
    tree = dict(stock)
    for change in todo:
        if files.take(tree, change.diff) is Fit.CONFLICT:
            raise Error(apply.misfit(tree, change, "the base and what it needs"))
    return tree


def _check_order(stock: Files, whole: Files, series: Series, everything: list[Change]) -> None:
    """`series` asks for one topic, or for one patch."""
    (name,) = series.asked
    if (size := overview.size(series, name)) > MOST_PATCHES:
        raise Error(f"it comes to {size} patches with its needs, and {MOST_PATCHES} are allowed")
    ids = {patch.id for patch in series.selected()}
    tree = _applied(stock, [change for change in everything if change.patch.id in ids])
    if name in series.topics:
        try:
            user_tree.add_topics(tree, replace(series, asked=()), everything)
        except Error as error:
            raise Error(f"when the other topics are added to it, {error}") from None
        if differ := [file for file in whole if tree.get(file) != whole[file]]:
            raise Error("adding the other topics to it does not give the whole series' "
                        + ", ".join(differ))


def order_problems(source: Source, series: Series) -> list[str]:
    everything = changes.selected(replace(series, asked=()))
    stock = files.in_revision(source.git, "base", changes.names(everything))
    whole, problems = _applied(stock, everything), []
    for name in alone(series):
        try:
            _check_order(stock, whole, replace(series, asked=(name,)), everything)
        except Error as error:
            problems.append(f"BASE={series.base} TOPIC={name}: {error}")
    return problems


def _each_base(project: Project) -> list[Project]:
    names = [project.base.name] if os.environ.get("BASE") else list(bases.every())
    return [project.variant(name, "patched") for name in names]


def order(project: Project) -> None:
    if problems := [problem for each in _each_base(project)
                    for problem in order_problems(each.stock, each.series)]:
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
