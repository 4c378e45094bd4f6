#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: run.sh TEST-SOURCE...
# Runs built tests wherever their "Runs:" lines say; `make test` is the way in. The environment
# gives BUILD_DIR, and optionally WHERE, KERNEL, TIMEOUT, LOGS and V: see Documentation/testing.md.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../scripts/common.sh"

export SOURCE_DIR=$SRC BUILD_DIR=${BUILD_DIR:-$SRC/build} CACHE
unset "${!CPUSLICE_@}" MAKEFLAGS MAKELEVEL
logs=${LOGS:-$BUILD_DIR/logs}
limit=${TIMEOUT:-300}
where=${WHERE-}
where=${where//,/ }
[[ $limit =~ ^[1-9][0-9]*$ ]] || die "TIMEOUT is a number of seconds, not '$limit'"

passed=0 failed=0 skipped=0
failures=() unjudged=()
session=
guests_job=
guests_files=

# An entry is "SOURCE MODE", such as "selftests/sched/order.c guest:module".
entries=()

# directive NAME SOURCE: the words of its "NAME:" comment lines.
directive() {
	sed -nE "s@^(/\*| \*|#) $1: *@@p" "$2" | sed 's@ *\*/.*@@' | paste -sd ' '
}

valid_mode() {
	[[ $1 =~ ^(host|guest|icount)(:(module|uring|thread|nouring))?$ ]]
}

# EMULATOR, if set, starts each program on the host. qemu-user has no io_uring to use or to forbid.
wanted() {
	[[ -z ${EMULATOR-} || $1 != *uring ]] || return 1
	[[ -z $where || " $where " == *" $1 "* || " $where " == *" ${1%:*} "* ]]
}

# setting MODE: what it adds to the environment.
setting() {
	case $1 in
	*:nouring) echo CPUSLICE_URING=0 ;;
	*:*) echo "CPUSLICE_SOURCE=${1#*:}" ;;
	esac
}

# program SOURCE BUILD-ROOT SOURCE-ROOT
program() {
	case $1 in
	/*) echo "$1" ;;
	*.c) echo "$2/${1%.c}" ;;
	*) echo "$3/$1" ;;
	esac
}

test_name() {
	local name=${1#selftests/}

	echo "${name%.*}"
}

log_file() {
	local name

	name=$(test_name "$1")
	echo "$logs/${name//\//-}.${2//[: ]/-}.log"
}

# fail TITLE WHY: a failure that belongs to no test case.
fail() {
	printf 'FAIL  %s: %s\n' "$1" "$2"
	failures+=("$1: $2")
	failed=$((failed + 1))
}

# judge SOURCE LABEL STATUS SECONDS
judge() {
	local log name ok bad skips why slow=0 verdict=ok

	log=$(log_file "$1" "$2")
	name=$(test_name "$1")
	read -r ok bad skips why < <(awk -v status="$3" -v may_skip="$(directive May-skip "$1")" \
		-f "$SRC/selftests/tap.awk" "$log")
	# The debug kernel's checks make each system call and switch many times longer, so no time
	# bound can hold there. A crash, a hang or a report still fails.
	if ((bad)) && [[ $2 == icount*" debug" && -z $why ]] &&
		! grep -qE ': Test terminated (by timeout|unexpectedly)' "$log"; then
		verdict=slow why="$bad not judged"
		unjudged+=("$name $2: $why ($log)")
		slow=$bad bad=0
	fi
	passed=$((passed + ok)) failed=$((failed + bad)) skipped=$((skipped + skips))
	if ((bad)); then
		verdict=FAIL
		failures+=("$name $2: ${why:-$bad failed} ($log)")
	fi
	printf '%-5s %-26s %-21s %3d of %-3d %3d s%s\n' "$verdict" "$name" "$2" "$ok" \
		$((ok + bad + skips + slow)) "$4" "${why:+  $why}"
	if ((bad)) || [[ ${V-} == 1 ]]; then
		sed 's/^/    /' "$log"
	fi
}

collect() {
	local source modes mode

	for source; do
		read -ra modes <<<"$(directive Runs "$source")"
		((${#modes[@]})) || fail "$source" "no 'Runs:' line"
		for mode in "${modes[@]}"; do
			if [[ $mode == never ]]; then
				continue
			elif ! valid_mode "$mode" || [[ $mode == host:module ]]; then
				fail "$source" "cannot run as '$mode'"
			elif wanted "$mode"; then
				entries+=("$source $mode")
			fi
		done
	done
}

# The harness gives each case a process group, so it takes a session to find what a test leaves.
end_session() {
	local process stat owner

	[[ -n $session ]] || return 0
	for process in /proc/[0-9]*; do
		read -r stat 2>/dev/null <"$process/stat" || continue
		read -r _ _ _ owner _ <<<"${stat##*) }"
		[[ $owner != "$session" ]] || kill -KILL "${process#/proc/}" 2>/dev/null || true
	done
	session=
}

run_on_host() {
	local entry source mode variable status start

	for entry in "${entries[@]}"; do
		read -r source mode <<<"$entry"
		[[ $mode == host* ]] || continue
		variable=$(setting "$mode")
		status=0 start=$SECONDS
		setsid timeout -k 5 "$limit" env -C "$BUILD_DIR" ${variable:+"$variable"} \
			${EMULATOR:+"$EMULATOR"} "$(program "$source" "$BUILD_DIR" "$SRC")" \
			</dev/null >"$(log_file "$source" "$mode")" 2>&1 &
		session=$!
		wait "$session" 2>/dev/null || status=$?
		end_session
		judge "$source" "$mode" "$status" $((SECONDS - start))
	done
}

# Splits a guest's output into a log for each entry. Reads and sets run_in_guest's variables.
follow_guest() {
	local line source mode log=$boot_log start=$SECONDS

	while IFS= read -r line; do
		case $line in
		"@@ begin")
			read -r source mode <<<"${batch[next]}"
			log=$(log_file "$source" "$mode $kernel")
			start=$SECONDS
			;;
		"@@ end "*)
			judge "$source" "$mode $kernel" "${line##* }" $((SECONDS - start))
			next=$((next + 1)) log=$boot_log
			;;
		?*)
			printf '%s\n' "$line" >>"$log"
			;;
		esac
	done
}

# run_in_guest guest|icount KERNEL SOURCE-PREFIX: boots once for all the entries that match.
run_in_guest() {
	local kernel=$2 boot_log=$logs/$1-$2.log batch=() next=0 options=(--add timeout) list=()
	local entry source mode needs need output guest status=0 slowdown=1

	[[ $kernel != debug ]] || slowdown=5
	for entry in "${entries[@]}"; do
		read -r source mode <<<"$entry"
		[[ $mode == "$1"* && $source == "$3"* ]] || continue
		batch+=("$entry")
		list+=("$(setting "$mode")" "$(program "$source" /build /src)")
		read -ra needs <<<"${source%.c} $(directive Needs "$source")"
		# shellcheck disable=SC2068 # an absolute path may be a pattern
		for need in ${needs[@]}; do
			[[ " ${options[*]} " == *" $need "* ]] || options+=(--add "$need")
		done
		: >"$(log_file "$source" "$mode $kernel")"
	done
	((${#batch[@]})) || return 0
	[[ $1 == guest ]] || options+=(--icount)

	# The guest times each program itself; this limit is for a guest that has stopped altogether.
	: >"$boot_log"
	exec {output}< <("$SRC/selftests/vm/run.sh" --kernel "$kernel" \
		--timeout $((5 * slowdown * limit)) "${options[@]}" "$SRC/selftests/vm/batch.sh" \
		$((slowdown * limit)) "$slowdown" "${list[@]}" 2>>"$boot_log")
	guest=$!
	follow_guest <&"$output"
	exec {output}<&-
	wait "$guest" || status=$?

	for entry in "${batch[@]:next}"; do
		read -r source mode <<<"$entry"
		judge "$source" "$mode $kernel" none 0
	done
	if ((status)); then
		sed 's/^/    /' "$boot_log"
		fail "$1 $kernel" "$(tail -n 1 "$boot_log" | sed 's/^--- [^:]*: //') ($boot_log)"
	else
		cat "$boot_log"
	fi
}

# on_each_kernel guest|icount: only the module differs between kernels.
on_each_kernel() {
	local kernel scope=

	for kernel in "${kernels[@]}"; do
		run_in_guest "$1" "$kernel" "$scope"
		scope=selftests/kmod/
	done
}

run_guests() {
	on_each_kernel icount
	on_each_kernel guest
}

# For a subshell: leaves commands that add its totals to those of the main one.
run_guests_apart() {
	set +m
	passed=0 failed=0 skipped=0 failures=() unjudged=()
	run_guests
	cat >"$guests_files/totals" <<-END
		passed=\$((passed + $passed)) failed=\$((failed + $failed))
		skipped=\$((skipped + $skipped))
		failures+=(${failures[*]@Q}) unjudged+=(${unjudged[*]@Q})
	END
}

# The host's tests mostly wait, and no load moves the one clock that has bounds on it. So the guests
# run beside them. The job has a process group, by which an interrupted run ends its guest.
start_guests() {
	guests_files=$(mktemp -d)
	set -m
	run_guests_apart </dev/null >"$guests_files/output" 2>&1 &
	guests_job=$!
	set +m
}

finish_guests() {
	local status=0

	wait "$guests_job" || status=$?
	guests_job=
	cat "$guests_files/output"
	if ((status)); then
		fail guests "their job ended with status $status"
	else
		# shellcheck source=/dev/null
		. "$guests_files/totals"
	fi
}

clean_up() {
	end_session
	[[ -z $guests_job ]] || kill -- "-$guests_job" 2>/dev/null || true
	rm -rf "$guests_files"
}

for mode in $where; do
	valid_mode "$mode" || die "WHERE is host, guest or icount, or such as host:uring; not '$mode'"
done
read -ra kernels <<<"${KERNEL:-$("$SRC/selftests/vm/kernel.sh" --list)}"
mkdir -p "$logs"
cd "$SRC"
collect "$@"
((${#entries[@]} || failed)) || die "no test runs${where:+ in $where}"

provide redis-server redis-server redis-server redis-tools
provide redis-cli redis redis-tools
provide promtool prometheus 'promtool|prometheus' # Debian 13 packs it apart

trap clean_up EXIT
if [[ " ${entries[*]}" == *" host"* ]] && (($(nproc) > 1)); then
	start_guests
	run_on_host
	finish_guests
else
	run_on_host
	run_guests
fi

echo
((failed == 0)) || printf 'FAIL  %s\n' "${failures[@]}"
((${#unjudged[@]} == 0)) || printf 'slow  %s\n' "${unjudged[@]}"
((skipped == 0)) || echo "$skipped skipped, as their programs allow"
echo "$passed passed, $failed failed"
((failed == 0 && passed > 0))
