#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Make the guest's disk its swap space, to hibernate to.
mkswap /dev/vda && swapon /dev/vda
