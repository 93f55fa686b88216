# SPDX-License-Identifier: GPL-2.0
"""Fetch, patch, build, boot and report. The Makefile is the front end."""
