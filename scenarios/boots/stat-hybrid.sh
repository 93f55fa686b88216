#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf stat on a job that runs on both kinds of core. CPUs 0 and 1 are big, 2 and 3 small.
set -u

status=0
job=(visit-cpus 0:10 2:20)
mkfifo go over ctl ack
chmod 666 go over
# Every job starts on a big core.
taskset -p 1 $$ > /dev/null

fail() {
	echo "Failed: $*"
	cat out
	status=1
}

count() {
	what="perf stat $*"
	perf stat -x, "$@" 2> out || fail "$what"
}

# Rows that match $1 add up to $2 whole millions, and none is scaled. The C library adds less.
expect() {
	local got

	got=$(awk -F, -v rows="$1" '$0 ~ rows {
		for (i = 3; i <= NF; i++) if ($i ~ /instructions/) break
		sum += $(i - 2); seen = 1
		if ($0 !~ /,100\.00(,|$)/) scaled = 1
	} END { print !seen ? "no row" : scaled ? "scaled" : int(sum / 1000000) }' out)
	[ "$got" = "$2" ] || fail "$what: $1 gives $got, not $2"
}

both() {
	expect core/instr "$1"
	expect atom/instr "$2"
}

# Count the running job $1 from before it is let go until it is over. The rest are options.
attached() {
	local pid=$1

	shift
	count "$@" -- sh -c 'echo > go; cat over > /dev/null'
	wait "$pid"
}

# Under -v, each of the $1 events of a kind of core was enabled for as long as the others, the
# two kinds for as long as the job ran, and some event was short of a counter on each.
multiplexed() {
	awk -v events="$1" '
		/^task-clock: / { whole = $3 }
		/^(big|small): / {
			if (rows[$1]++ && $3 != time[$1]) bad = 1
			time[$1] = $3
			if ($4 < $3) short[$1] = 1
		}
		END {
			exit bad || rows["big:"] != events || !short["big:"] || !short["small:"] ||
				time["big:"] + time["small:"] != whole
		}' out || fail "$what"
}

count --no-scale -e instructions:u "${job[@]}"
raw=$(cut -d, -f1 out)
count -e instructions:u "${job[@]}"
both 10 20
[ "$(cut -d, -f1 out)" = "$raw" ] || fail "the counts are not $raw"

count -e instructions:u visit-cpus 0:1 2:2 fork 1:3 3:4 thread 0:5 2:6
both 9 12
count -e instructions:u --no-inherit visit-cpus 0:1 2:2 fork 1:3 3:4
both 1 2
count -e cpu_core/instructions/u "${job[@]}"
expect core/instr 10
count -e cpu_atom/instructions/u visit-cpus 0:10
expect atom/instr 0
count -e instructions:uD "${job[@]}"
both 10 20
count -e instructions:ue "${job[@]}"
both 10 20
count -e '{cycles,instructions}:u' "${job[@]}"
both 10 20
count -I 10 -e instructions:u visit-cpus 0:50 2:50 0:50 2:50
both 100 100
count -r 3 -e instructions:u "${job[@]}"
both 10 20
count --hybrid-merge -e instructions:u "${job[@]}"
expect instr 30
count --hybrid-merge -r 3 -e instructions:u "${job[@]}"
expect instr 30

# Where an event can be bound to a CPU, the same goes for time on the others.
if perf stat -e instructions/cpu=0/ true 2> /dev/null; then
	count -e cpu_core/instructions,cpu=1/u visit-cpus 0:5 1:10 2:20
	expect core/instr 10
fi

# Only the first of two runs sees a small core.
echo 2:20 > step
# shellcheck disable=SC2016
count -r 2 --post 'echo 0:0 > step' -e instructions:u sh -c 'read -r s < step; exec visit-cpus $s'
expect atom/instr 10

# A software event counts on both kinds, wherever it stands in a group that is for both.
rename='printf hybrid > /proc/self/comm'
renames="taskset 1 sh -c '$rename'; taskset 4 sh -c '$rename; $rename'"
count -e task:task_rename sh -c "$renames"
whole=$(cut -d, -f1 out)
for group in instructions,task:task_rename task:task_rename,cycles,instructions \
	cycles,task:task_rename,instructions; do
	count -e "{$group}" sh -c "$renames"
	grep -q "^$whole,,task:task_rename,[0-9]*,100.00" out || fail "$what"
done

# In a group for one kind it misses the other, and its row says so.
count -e '{cpu_core/instructions/u,task-clock}' "${job[@]}"
grep task-clock out | grep -qv ',100\.00' || fail "$what"

for target in -p -t '--per-thread -p'; do
	visit-cpus '<go' 0:10 2:20 fork 1:1 3:2 '>over' &
	# shellcheck disable=SC2086
	attached $! -e instructions:u $target $!
	both 11 22
done

visit-cpus '<go' 0:10 2:20 '>over' &
attached $! -e instructions:u -a --per-thread
expect '^visit-cpus.*core/instr' 10
expect '^visit-cpus.*atom/instr' 20

mkdir /sys/fs/cgroup/job
visit-cpus '<go' 0:10 2:20 '>over' &
echo $! > /sys/fs/cgroup/job/cgroup.procs
attached $! -e instructions:u -a -G job
both 10 20

# Time while the events are off is not time that they missed.
cat > switches <<- 'END'
	tell() { echo "$*" > ctl; read -r _ < ack; }
	visit-cpus 0:30 2:30
	tell enable
	visit-cpus 0:10 2:10
	tell disable small-instructions
	visit-cpus 0:10 2:30
	tell disable
	visit-cpus 0:30 2:30
END
count -D -1 --control fifo:ctl,ack -e cpu_core/instructions/u \
	-e cpu_atom/instructions,name=small-instructions/u sh switches
expect core/instr 20
expect ,small-instr 10

for reader in perf perf-stock; do
	what="$reader stat report"
	perf stat record -o perf.data -e instructions:u "${job[@]}" 2> /dev/null
	$reader stat -x, report -i perf.data 2> out
	both 10 20
done

many=task-clock
for _ in $(seq 14); do
	many+=,cpu_core/instructions,name=big/u,cpu_atom/instructions,name=small/u
done
count -v -e $many visit-cpus 0:100 2:100 fork 1:100 3:100
multiplexed 14

# A rate is per second on that kind of core, to the one decimal that is printed.
what="the rates"
perf stat -x, "${job[@]}" 2> out
awk -F, '/GHz/ { rows++; off = $6 - $1 / $4; if (off > 0.051 || off < -0.051) bad = 1 }
	END { exit bad || rows != 2 }' out || fail "$what"

echo 2 > /proc/sys/kernel/perf_event_paranoid
what="a user's perf stat"
su nobody -c "perf stat -x, -e instructions visit-cpus 0:5 2:10 fork 0:5 2:10" 2> out
both 10 20

exit $status
