# SPDX-License-Identifier: GPL-2.0
"""make stress: see docs/stress.md."""
