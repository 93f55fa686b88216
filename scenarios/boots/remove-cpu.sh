#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Eject CPUs through QEMU's monitor, so that add-cpu.sh can add them again. This kernel takes a
# CPU for possible only if it is there at boot. The boot needs monitor = true, and for CPU 2:
#   qemu = ["-smp", "2,maxcpus=3",
#           "-device", "qemu64-x86_64-cpu,id=cpu2,socket-id=0,core-id=2,thread-id=0"]
set -eu

for cpu; do
	echo "device_del cpu$cpu" > /dev/ttyS3
	while [ -e "/sys/devices/system/cpu/cpu$cpu" ]; do
		usleep 10000
	done
done
