#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs: host:uring
# Needs: selftests/kmod/flatten selftests/observe/subject
# top, stalls, trace and story, against live programs and saved recordings, with no module.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=selftests/observe/subject.bash
. "$SOURCE_DIR/selftests/observe/subject.bash"

ODD=$'a\e[2J\xff\n"\\é'
ODD_SHOWN='a\x1b[2J\xff\x0a"\\é'

# task_field NAME FIELD: in the sample that has been parsed.
task_field() {
	local i

	for ((i = 0; i < ${json[.runtimes.0.tasks]}; i++)); do
		[[ ${json[.runtimes.0.tasks.$i.name]} != "$1" ]] || echo "${json[.runtimes.0.tasks.$i.$2]}"
	done
}

top_shows_workers_classes_and_tasks() {
	subject busy "$ODD"
	cpuslice top --pid "$subject" --json --count 2 --interval 300ms | tail -n 1 >"$scratch/out"
	parse
	holds .runtimes=1 ".runtimes.0.pid=$subject" .runtimes.0.source=uring .runtimes.0.workers=1 \
		.runtimes.0.classes=2 .runtimes.0.classes.1.weight=300 .threads=0
	[[ ${json[.runtimes.0.classes.1.name]} == "$ODD_SHOWN" ]]
	[[ ${json[.runtimes.0.tasks.0.name]} == "$ODD_SHOWN" ]]
	(($(task_field 'hog_main()' queued_ns) > $(task_field 'hog_main()' run_ns)))
	# These have all ended by the time of a sample.
	(($(task_field brief ended) > 0 && $(task_field brief run_ns) > 0))
	cpuslice top --once >"$scratch/table"
	grep -F "subject (pid $subject): 1 worker" "$scratch/table"
	[[ $(grep -cF "  $ODD_SHOWN" "$scratch/table") -ge 2 ]]
	fails grep $'\e' "$scratch/table"
}

top_has_a_live_screen() {
	subject busy
	TERM=xterm LINES=30 COLUMNS=100 script -qec "cpuslice top --pid $subject -n 3 -i 100ms" \
		/dev/null < <(sleep 20) >"$scratch/screen"
	grep -q DELAY-P99 "$scratch/screen"
	grep -q culprit "$scratch/screen"
	grep -q '%' "$scratch/screen"
}

# On a loaded machine, other stalls come between: those for which a task is not to blame, and
# those that are over before the tool gets a CPU to look at them.
# first_stall CAUSE
first_stall() {
	local wanted="\"cause\":\"$1\".*\"ongoing\":true,\"stack\":\"(?!ended)"

	follow --pid "$subject" --json
	eventually grep -qP "$wanted" "$scratch/out"
	kill "$follower"
	wait "$follower"
	grep -m 1 -P "$wanted" "$scratch/out" >"$scratch/one"
	mv "$scratch/one" "$scratch/out"
	parse
}

stalls_names_a_computing_task_and_its_line() {
	subject compute "$ODD"
	first_stall computing
	holds ".pid=$subject" .stack=exact .task.class=tenant '.name=csl-*'
	[[ ${json[.task.name]} == "$ODD_SHOWN" ]]
	calls_from compute compute_often
}

# stalls_unwinds_from WAY
stalls_unwinds_from() {
	subject "$1"
	first_stall computing
	calls_from where spin
	calls_from spin spin_often
}

stalls_names_a_blocked_task_and_its_line() {
	subject block
	first_stall blocked
	holds .stack=exact '.task.name=block_often()' .task.class=default '.frames.0.object=*/libc.so*'
	calls_from block block_often
}

stalls_shows_the_innermost_48_frames() {
	subject deep
	first_stall blocked
	holds .frames=48 .frames.47.function=block_deep_down
}

stalls_says_why_there_is_no_stack() {
	subject unaided
	first_stall computing
	holds .stack=unreadable '.note=*no stop signal*' .task.name=culprit
}

has_both_places() {
	grep -q blocked "$scratch/out" && grep -q 'computing.*so far' "$scratch/out"
}

stalls_ranks_places_by_delay() {
	local line

	line=$(grep -n 'planted: costly' "$SOURCE_DIR/selftests/observe/subject.c" | cut -d: -f1)
	subject places
	follow --pid "$subject" --min 30ms
	eventually has_both_places
	kill -INT "$follower"
	wait "$follower"
	cat "$scratch/out"
	grep -q "stall_in_two_places at .*/subject.c:$line" "$scratch/out"
	grep -A 2 '^Places' "$scratch/out" | tail -n 1 | grep -E 'computing +compute at .*/subject.c:[0-9]+'
	grep -E ' blocked +stall_in_two_places at .*, calling usleep' "$scratch/out"
	cpuslice stalls --pid "$subject" --summary --json --count 1 >"$scratch/out"
	parse
	holds .event=summary .places=1 .places.0.stalls=1
}

# events FILTER: how many events of the timeline match.
events() {
	grep -cE "$1" "$scratch/timeline"
}

is_a_timeline() {
	selftests/kmod/flatten <"$scratch/timeline" >"$scratch/flat"
	grep -qx '.otherData.version 1' "$scratch/flat"
}

trace_has_runs_stalls_and_take_overs() {
	subject compute "$ODD"
	cpuslice trace --pid "$subject" --duration 700ms -o "$scratch/timeline"
	is_a_timeline
	grep -qF ".name $ODD_SHOWN" "$scratch/flat"
	(($(events '"name":"ticker".*"ended":"sleeps"') > 0))
	(($(events '"class":"tenant".*"ended":"loses its worker"') > 0))
	(($(events '"ph":"i","name":"take-over"') > 0 && $(events '"name":"stall"') > 0))
	(($(events '"name":"thread_name"') > 1))
}

trace_has_arrows_and_why_runs_ended() {
	subject busy
	cpuslice trace --pid "$subject" --duration 300ms >"$scratch/timeline"
	is_a_timeline
	(($(events '"ph":"s"') > 0 && $(events '"ph":"s"') == $(events '"ph":"f"')))
	(($(events '"name":"brief".*"ended":"ends"') > 0))
	(($(events '"name":"hog_main\(\)".*"ended":"gives way') > 0))
}

lost_events_are_counted() {
	subject flood
	cpuslice trace --pid "$subject" --duration 100ms -o "$scratch/timeline" 2>"$scratch/err"
	is_a_timeline
	grep -E "lost $(sed -n 's/^.otherData.lost_events //p' "$scratch/flat") events" "$scratch/err"
}

runs_so_far() {
	cpuslice top --pid "$subject" --once --json | selftests/kmod/flatten |
		sed -n 's/^.runtimes.0.workers.0.runs //p'
}

has_run_past() {
	(($(runs_so_far) > $1))
}

a_stopped_or_killed_tool_holds_nobody_up() {
	local runs

	subject flood
	background cpuslice trace --pid "$subject" --duration 1min -o /dev/null 2>"$scratch/err"
	eventually grep -qs recording "$scratch/err"
	kill -STOP $!
	runs=$(runs_so_far)
	eventually has_run_past $((runs + 100000))
	kill -KILL $!
	eventually has_run_past $((runs + 200000))
}

a_process_that_ends_leaves_what_was_recorded() {
	local tracer

	subject busy
	background cpuslice trace --pid "$subject" --duration 1min -o "$scratch/timeline" 2>"$scratch/ended"
	tracer=$!
	follow --pid "$subject"
	eventually grep -qs recording "$scratch/ended"
	eventually has_run_past $(($(runs_so_far) + 10))
	kill -KILL "$subject"
	wait "$tracer"
	wait "$follower"
	grep 'ends early: its runtime has ended' "$scratch/ended"
	grep 'has ended' "$scratch/err"
	(($(events '"name":"culprit"') > 0))
}

what_cannot_be_read_is_named() {
	subject future
	refuses 1 'has cpuslice 9.\x1b[2J, whose window is version 2' cpuslice top --pid "$subject"
	subject damaged
	refuses 1 'is damaged' cpuslice stalls --pid "$subject"
	launch env CPUSLICE_OBSERVERS=0 selftests/observe/subject idle
	refuses 1 'switched observers off' cpuslice top --pid "$subject"
	refuses 1 'there is no process' cpuslice story --pid 2147483647
	subject idle
	kill -STOP "$subject"
	echo precious >"$scratch/timeline"
	refuses 1 'does not answer' cpuslice trace --pid "$subject" -o "$scratch/timeline"
	grep -x precious "$scratch/timeline"
}

# tells_the_slow_story FILE
tells_the_slow_story() {
	cpuslice story "$1" | tee "$scratch/story"
	grep -q 'task 1 "a request whose name is too long for one event" of class "default"' "$scratch/story"
	grep -qE 'behind "hold_the_lock\(\)" of class "batch"' "$scratch/story"
	grep -qE 'It waited .* for its sleep to end' "$scratch/story"
	grep -A 1 'for a lock:' "$scratch/story" | grep -q 'held at first by task [0-9]* "hold_the_lock()"'
	cpuslice story --name hold "$1" | grep 'reached no safepoint'
	refuses 1 'no such task' cpuslice story --task 999999 "$1"
	cpuslice trace "$1" -o "$scratch/timeline"
	is_a_timeline
	(($(events '"ended":"waits for a lock"') == 1))
}

a_program_saves_its_flight_recorder() {
	CPUSLICE_OBSERVERS=0 selftests/observe/subject slow "$scratch/recording"
	refuses 2 'would overwrite' cpuslice trace "$scratch/recording" -o "$scratch/recording"
	cpuslice story "$scratch/recording" | grep 'a request whose name is too long for one event'
}

a_recording_of_version_1_opens() {
	local sample=$SOURCE_DIR/selftests/observe/recording-v1

	tells_the_slow_story "$sample.bin"
	diff "$sample.txt" "$scratch/story"
}

a_bad_file_is_named() {
	local sample=$SOURCE_DIR/selftests/observe/recording-v1.bin

	head -c 1000 "$sample" >"$scratch/bad"
	refuses 1 'cut short' cpuslice story "$scratch/bad"
	{ printf 'CSLTRACE\2' && tail -c +10 "$sample"; } >"$scratch/bad"
	refuses 1 'is version 2' cpuslice story "$scratch/bad"
	refuses 1 'not a recording' cpuslice trace "$0"
	refuses 1 'Is a directory' cpuslice story "$scratch"
	refuses 2 'either --pid' cpuslice story
}

for name in top_shows_workers_classes_and_tasks top_has_a_live_screen \
	stalls_names_a_computing_task_and_its_line stalls_names_a_blocked_task_and_its_line \
	stalls_shows_the_innermost_48_frames stalls_says_why_there_is_no_stack stalls_ranks_places_by_delay \
	trace_has_runs_stalls_and_take_overs trace_has_arrows_and_why_runs_ended lost_events_are_counted \
	a_stopped_or_killed_tool_holds_nobody_up a_process_that_ends_leaves_what_was_recorded \
	what_cannot_be_read_is_named a_program_saves_its_flight_recorder a_recording_of_version_1_opens \
	a_bad_file_is_named; do
	check "$name" "$name"
done
if [[ $HOSTTYPE == x86_64 ]]; then
	check stalls_unwinds_from_a_plt stalls_unwinds_from plt
	check stalls_unwinds_from_an_epilogue stalls_unwinds_from epilogue
fi
finish
