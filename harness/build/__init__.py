# SPDX-License-Identifier: GPL-2.0
"""From a source to kernels, perf, tests, packages and the emulator."""
