# SPDX-License-Identifier: GPL-2.0
"""make bench: see docs/cost.md."""
