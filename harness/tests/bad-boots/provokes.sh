#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
echo "$1" > /sys/kernel/debug/provoke-crash/DIRECT
