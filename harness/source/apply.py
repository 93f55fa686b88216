# SPDX-License-Identifier: GPL-2.0
"""Turn the stored series into one commit a patch, on top of the stock source."""

from dataclasses import replace

from harness import cache
from harness.errors import Error
from harness.source import changes, index, trailers
from harness.source.changes import Change
from harness.source.git import Source, user_identity
from harness.source.index import Fit, Index, mode
from harness.source.patches import Series
from harness.steps import say


class Conflict(Error):
    """`reached` has the commits up to the patch that does not apply, with which `rest` begins."""

    def __init__(self, message: str, reached: Source, rest: list[Change]) -> None:
        super().__init__(message)
        self.reached = reached
        self.rest = rest


def misfit(files: Index, change: Change, target: str) -> str:
    return f"{change.patch.path} does not apply to {target}:\n{files.misfits(change.diff)}"


def _commit(stock: Source, ref: str, commits: list[tuple[Change, dict[str, str]]]) -> Source:
    """Each commit is given as the entries of its files. The rest of the tree is never read."""
    who = stock.git("var", "GIT_COMMITTER_IDENT", env=user_identity())
    stream = f"reset {ref}\nfrom refs/tags/base^0\n"
    for change, entries in commits:
        message = trailers.added(change.patch)
        size = len(message.encode(errors="surrogateescape"))
        stream += f"commit {ref}\ncommitter {who}\ndata {size}\n{message}"
        stream += "".join(f"M {entries[file]} {file}\n" for file in change.files)
    stock.git("fast-import", "--quiet", "--force", stdin=stream)
    return replace(stock, revision=ref)


def _emptied_if_there(files: Index, change: Change) -> Change:
    there = files.take(change.diff) is Fit.THERE_ALREADY
    return replace(change, new={}, edits={}) if there else change


def _apply(stock: Source, todo: list[Change], ref: str) -> None:
    commits: list[tuple[Change, dict[str, str]]] = []
    with index.scratch(stock.git) as files:
        files.load("base", changes.files(todo))
        for done, change in enumerate(todo):
            fit = files.take(change.diff)
            if fit is Fit.CONFLICT:
                raise Conflict(misfit(files, change, f"Linux {stock.version}"),
                               _commit(stock, f"{ref}-stopped", commits),
                               [_emptied_if_there(files, later) for later in todo[done:]])
            # A fix that the base has gained stays as an empty commit, so that saving keeps it.
            if fit is Fit.THERE_ALREADY:
                say(f"Skipping {change.patch.path}: Linux {stock.version} has it already")
            commits.append((change, files.entries()))
    _commit(stock, ref, commits)


def _key(series: Series) -> str:
    """Of all that the commits are made from. Mainline's hunks shape the new files on any base."""
    selected, stored = series.selected(), [*series.mainline().load(), *series.load()]
    files = [series.repo / file for file in sorted(changes.created_by(selected))]
    return cache.key(ascii([selected, stored, user_identity()]),
                     *(part for file in files if file.is_file() for part in (file, mode(file))))


def patched(stock: Source, series: Series) -> Source:
    ref = f"refs/series/{_key(series)}"
    with cache.lock("series"):
        if not stock.git.resolve(ref):
            _apply(stock, changes.selected(series), ref)
    return replace(stock, revision=ref)
