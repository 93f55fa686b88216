#!/bin/bash
# perf script reads a big-endian PERF_RECORD_DORMANT
# SPDX-License-Identifier: GPL-2.0

set -eu

# Write each value in big-endian order, in $1 bytes.
be() {
	local size=$1 value byte

	shift
	for value; do
		for ((byte = size - 1; byte >= 0; byte--)); do
			printf '%b' "\\x$(printf %02x $((value >> 8 * byte & 255)))"
		done
	done
}

# At second $1, with flags $2
record() {
	be 4 63; be 2 0 32
	be 8 9; be 4 5 "$2"
	be 8 $(($1 * 1000000000))
}

pipe() {
	printf 2ELIFREP; be 8 16

	# A dummy event with PERF_SAMPLE_TIME; sample_id_all and both dormant bits; id 9
	be 4 64; be 2 0 152
	be 4 1 136; be 8 9 1 4 0; be 1 0 0 0x20 0 0 0 0 3; be 8 0 0 0 0 0 0 0 0 0 0 0
	be 8 9

	record 1 1
	record 2 0
}

out=$(pipe | perf script -i - -F time --show-dormant-events 2>&1 | tr -s ' ')
expected=" 1.000000: PERF_RECORD_DORMANT park cpu: 5 id: 9
 2.000000: PERF_RECORD_DORMANT wake cpu: 5 id: 9"

if [ "${out}" != "${expected}" ]; then
	echo "Failed: ${out}"
	exit 1
fi

echo "Success"
