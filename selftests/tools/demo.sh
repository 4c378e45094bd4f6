#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs: host:uring host:thread guest:module
# Needs: selftests/tap.sh selftests/cli.sh
# The demo, briefly. The only time asserted is a least one, which load makes longer.
# shellcheck source=selftests/cli.sh
. "$SOURCE_DIR/selftests/cli.sh"

# row NAME: that row's cells.
row() {
	sed -n "s/^$1  *//p" "$scratch/out"
}

shows_every_way() {
	local way

	succeeds demo --no-echo --duration 100ms
	says '2 workers, 2 busy loops of 100 ms, and 10 tasks'
	says "Source: $CPUSLICE_SOURCE"
	for way in 'never yield, rescue off' 'never yield, rescue on' 'yield every 1,000 turns' \
		'10 ms budget by the clock' 'on the blocking pool' 'csl_safepoint()'; do
		row "$way" | grep -E '^[0-9.]+ (n|µ|m)?s late .*/s +[0-9]+%$'
	done
}

# With one worker, no sleeper can wake from the start of the loop until its end.
shows_the_trap_and_names_the_culprit() {
	succeeds demo --no-echo -w 1 -d 500ms
	row 'never yield, rescue off' | awk '{ exit !($7 == "s" || ($7 == "ms" && $6 >= 100)) }'
	# On a loaded machine the report may rightly blame the kernel.
	grep -E 'task "loop-1" on worker 0: computing|task "loop-1" .*not its fault' "$scratch/out"
}

names_the_culprits_line() {
	succeeds demo --no-echo -w 1 -d 200ms
	grep -E '^    [a-z_]+ at .*\.[ch]:[0-9]+|not its fault' "$scratch/out"
}

shows_echo_beside_plain_threads() {
	local name time='(≥ )?[0-9.]+ (n|µ|m)?s'

	taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" \
		"$cpuslice" demo -d 10ms | grep 'needs a second CPU'
	(($(nproc) > 1)) || return 0
	succeeds demo -d 20ms
	for name in {8,200}' loops  *'{cpuslice,'plain threads'}; do
		row "$name" | grep -E "^$time +$time\$"
	done
}

options_take_effect() {
	succeeds demo --no-echo --workers 3 --loops 5 --sleepers 1 --duration '0.02 s' --slice '500 µs' \
		--source THREAD
	says '3 workers, 5 busy loops of 20.0 ms, and 1 task '
	says 'Slice: 500 µs'
	says 'Source: thread, as asked'
}

no_loops_do_no_work() {
	CPUSLICE_WORKERS=1 succeeds demo --no-echo --loops 0 -d 10ms
	says '1 worker, 0 busy loops'
	[[ $(grep -c ' 0 /s  *0%$' "$scratch/out") == 6 ]]
	says 'no task was reported'
}

says_why_this_source() {
	unset CPUSLICE_SOURCE
	CPUSLICE_URING=0 succeeds demo --no-echo -d 10ms
	if [[ -w /dev/cpuslice ]]; then
		says 'Source: module, the first that works'
	else
		says 'Source: thread, the first that works'
		says 'Not module: '
		grep 'Not uring: .*CPUSLICE_URING' "$scratch/out"
	fi
}

refuses_bad_options() {
	exits 2 '--workers takes a whole number from 1 to 1024' demo --workers 0
	exits 2 "not '1025'" demo --workers 1025
	exits 2 "not '2x'" demo --loops 2x
	exits 2 "not '-1'" demo --loops -1
	exits 2 "not ''" demo --sleepers ''
	exits 2 "not '99999999999999999999'" demo --sleepers 99999999999999999999
	exits 2 'with its unit' demo --duration 2
	exits 2 'to 60.0 s' demo --duration 61s
	exits 2 'from 50.0 µs' demo --slice 1us
	exits 2 'module, uring or thread' demo --source ring
	exits 2 'unrecognized option' demo --fast
	exits 2 "'now' is not an option" demo now
}

names_what_cannot_work() {
	CPUSLICE_SLICE=soon exits 1 CPUSLICE_SLICE demo
	CPUSLICE_URING=0 exits 1 CPUSLICE_URING demo --source uring
}

# Under emulation, 200 loops take many seconds to start.
[[ $CPUSLICE_SOURCE == module ]] ||
	check shows_echo_beside_plain_threads shows_echo_beside_plain_threads
cases shows_every_way shows_the_trap_and_names_the_culprit names_the_culprits_line \
	options_take_effect no_loops_do_no_work says_why_this_source refuses_bad_options names_what_cannot_work
