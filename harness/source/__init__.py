# SPDX-License-Identifier: GPL-2.0
"""The first stage: from patches/ and a stock kernel to patched source, and back."""
