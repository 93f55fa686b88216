# SPDX-License-Identifier: GPL-2.0
"""What judges the series: tests, lint, benchmarks and stress."""
