# SPDX-License-Identifier: GPL-2.0
"""Boot what was built, and run a command in it."""
