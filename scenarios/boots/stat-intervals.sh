#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The intervals of perf stat add up to the whole, however the job forks and whenever it ends.
set -u

status=0
# perf splits a group of a tracepoint and a software event, so each kind has its own.
forks=(-e '{sched:sched_process_fork,sched:sched_process_exit},{page-faults,task-clock},faults'
	-- sh -c)
# shellcheck disable=SC2016
job='i=0; while [ $((i += 1)) -le 500 ]; do (:); done'

# The rows of "out" that match $1 add up to $2.
expect() {
	local got

	got=$(awk -F, -v rows="$1" '$0 ~ rows { sum += $2 } END { print sum + 0 }' out)
	if [ "$got" != "$2" ]; then
		echo "Failed: $3: $got, not $2"
		tail out
		status=1
	fi
}

perf stat -x, -I 10 --summary "${forks[@]}" "$job" 2> out
expect '^ *[0-9].*_fork' 500 "the intervals of a group"
expect '^ *summary.*_fork' 500 "the summary of a group"
alone=$(awk -F, '/summary.*,faults/ { print $2 }' out)
expect '^ *[0-9].*page-faults' "$alone" "the faults in a group"

perf stat record -o perf.data -I 10 "${forks[@]}" "$job" 2> /dev/null
perf stat -x, report -i perf.data 2> out
expect _fork 500 "the report of a group"

perf stat -x, record -o perf.data -I 10 -e faults -- sh -c 'usleep 300000; :' 2> out
recorded=$(awk -F, '{ sum += $2 } END { if (NR > 1) print sum }' out)
perf stat -x, report -i perf.data 2> out
expect faults "$recorded" "the report of several intervals"

# Linux 7.3's perf refuses a file with HEADER_COMPRESSED, bit 27 of the features at byte 72.
if (($(od -An -tu4 -j72 -N4 perf.data) >> 27 & 1)); then
	echo "Failed: the recording is marked as compressed"
	status=1
fi

# The job ends while perf prints, into a pipe that is full and is drained only after that.
events=sched:sched_process_fork
for _ in $(seq 100); do
	events+=,dummy
done
mkfifo rows over
# The number of write(2)
export WRITE=1
[ "$(uname -m)" != aarch64 ] || WRITE=64
{
	cat over
	cat
} < rows > out &
# shellcheck disable=SC2016
perf stat -x, -I 1 -e $events -- sh -c 'exec 3> over
	until read -r call < /proc/$PPID/syscall && [ "${call#$WRITE 0x2 }" != "$call" ]; do :; done
	(:); (:); (:); :' 2> rows
wait
expect _fork 3 "a job that ends between two waits"

# The tool events of a workload run too, and a last interval does not take them backwards.
perf stat -x, -r 2 -I 10 -e task-clock,duration_time,user_time,system_time -- \
	sh -c 'usleep 20000; :' 2> out
if ! awk -F, '/duration_time/ { sum += $2 } $2 + 0 > 1e12 { bad = 1 }
	END { exit bad || sum < 2 * 20000000 }' out; then
	echo "Failed: the tool events of a workload"
	cat out
	status=1
fi

exit $status
