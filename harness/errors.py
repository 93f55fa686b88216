# SPDX-License-Identifier: GPL-2.0
"""The one exception that reaches the user as a message instead of a traceback."""


class Error(Exception):
    """Says what went wrong and, where there is a remedy, what to do."""
