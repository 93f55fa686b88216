# SPDX-License-Identifier: GPL-2.0
"""Markdown tables."""


def table(heading: list[str], rows: list[list[str]], words: set[int]) -> str:
    """The columns in `words` are aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    rule = ["-" * (width - 1) + ("-" if n in words else ":") for n, width in enumerate(widths)]
    return "".join("| " + " | ".join(cell.ljust(width) if n in words else cell.rjust(width)
                                     for n, (cell, width) in enumerate(zip(row, widths))) + " |\n"
                   for row in (heading, rule, *rows))
