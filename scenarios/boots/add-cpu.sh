#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Hot-add CPU $1, which remove-cpu.sh has ejected, and leave it offline.
set -eu

echo "device_add qemu64-x86_64-cpu,socket-id=0,core-id=$1,thread-id=0" > /dev/ttyS3
until [ -e "/sys/devices/system/cpu/cpu$1/online" ]; do
	usleep 10000
done
