// SPDX-License-Identifier: MIT
#include "workload.h"

#define RUNTIMES (KIND_OURS | KIND_RUNTIME)
#define EVERYONE (RUNTIMES | KIND_VARIANT | KIND_THREADS | KIND_CRATE)
#define SERVERS (EVERYONE | KIND_CRATE_SERVER | KIND_SEASTAR)

#define EACH_SIZE(settings) "50us" settings ",300us" settings ",1ms" settings ",3ms" settings ","
#define LIGHT_SCENES EACH_SIZE("") EACH_SIZE("+busy=64") EACH_SIZE("+busy=1000")
#define CLOSED_SCENES "50us+clients=200,300us+clients=20,300us+clients=200,3ms+clients=20,"
#define SCENES LIGHT_SCENES EACH_SIZE("+load=90") CLOSED_SCENES "100us+long=10ms+load=70"

#define BESIDE(tasks)                                                                   \
	"echo+busy=" tasks "+check=2ms,echo+busy=" tasks "+check=20ms,echo+busy=" tasks \
	"+check=never,echo+busy=" tasks "+sleep=1ms,"
#define SATURATED_SCENES "300us+clients=20+safepoints=no,2ms+clients=20+safepoints=no"
#define UNCHECKED_SCENES                                                      \
	"300us+busy=64+safepoints=no,300us+busy=8+check=never+safepoints=no," \
	"3ms+busy=8+check=never+safepoints=no,"
#define UNCOOPERATIVE_SCENES \
	BESIDE("8") BESIDE("200") "echo+after=5ms+every=40," UNCHECKED_SCENES SATURATED_SCENES

#define CLASS_CASES \
	"busy,busy-2,tiny,tiny-2,coarse,coarse-2,endless,endless-2,pool,pool-2,idle,alone,high,mutex"

/* The shares of time bring a full run with every peer to about half an hour on two CPUs. */
const struct workload workloads[WORKLOADS] = {
	{ "check", "A loop's turn with each kind of check, through the shared library",
	  &method_check, KIND_OURS | KIND_CRATE, 10, "check",
	  "none,flag,safepoint,rdtsc,clock_gettime,thread-clock", 0, 0, false },
	{ "accuracy", "CPU time in a 1 ms slice, alone and beside rival processes",
	  &method_accuracy, KIND_OURS, 50, "rivals", "0,1", 0, 16, false },
	{ "ticks", "System calls and interrupts a slice; 0 tasks is a thread with no runtime",
	  &method_ticks, KIND_OURS, 30, "tasks", "0,1,8", 0, 1024, false },
	{ "slicing", "Time of sliced work over that of a bare loop, on one CPU", &method_slicing,
	  RUNTIMES | KIND_VARIANT | KIND_CRATE, 40, "tasks", "1,8", 1, 1024, false },
	{ "slice-length", "Time of eight tasks' work over that of a bare loop, by slice length",
	  &method_slice_length, KIND_OURS, 30, "slice in µs", "100,250,500,1000,4000", 50, 100000,
	  false },
	{ "sleepers", "Lateness of ten 10 ms sleepers, with a busy loop on every worker",
	  &method_sleepers, EVERYONE, 50, "workers", "2", 1, 1024, true },
	{ "stuck", "Lateness of ten 10 ms sleepers, beside loops that never yield", &method_stuck,
	  RUNTIMES | KIND_THREADS, 50, "workers", "2", 1, 1024, true },
	{ "echo", "Echo on one worker: 16 connections, 2,000 requests a second, open loop",
	  &method_echo, SERVERS | KIND_UNBATCHED, 100, "busy tasks", "0,1,8,64,1000", 0, 1024,
	  false },
	{ "closed", "Echo on one worker, closed loop", &method_closed,
	  RUNTIMES | KIND_THREADS | KIND_SEASTAR | KIND_EPOLL, 50, "connections", "100,256,1000", 1,
	  10000, false },
	{ "mix", "99.5% 4 µs and 0.5% 10 ms requests on one worker, open loop", &method_mix,
	  SERVERS, 80, "load in %", "30,50,70,80", 1, 100, false },
	{ "requests", "Requests that compute, on one worker", &method_requests, SERVERS, 100,
	  "scene", SCENES, 0, 0, false },
	{ "uncooperative", "Requests beside code that has no safepoints, on one worker",
	  &method_requests, SERVERS, 100, "scene", UNCOOPERATIVE_SCENES, 0, 0, false },
	{ "classes", "Two tenants, by weight or by priority; threads have nice values",
	  &method_classes, KIND_OURS | KIND_THREADS | KIND_SEASTAR, 100, "case", CLASS_CASES, 0, 0,
	  false },
	{ "yield", "A yield, on one worker", &method_yield, RUNTIMES, 20, "tasks", "100", 1, 10000,
	  false },
	{ "spawn", "A spawn and its join, on one worker", &method_spawn, RUNTIMES, 20, "at a time",
	  "100", 1, 100000, false },
	{ "channel", "A round trip over two channels, on one worker", &method_channel, RUNTIMES, 20,
	  "", "", 0, 0, false },
	{ "rwlock", "A read-write lock that 16 tasks share, with 95% readers", &method_rwlock,
	  RUNTIMES, 20, "workers", "1,2", 1, 1024, true },
	{ "poll", "A wait for any of several sockets, and a byte on one", &method_poll, RUNTIMES,
	  20, "sockets", "1,10,100", 1, 400, false },
	{ "forkjoin", "A binary tree of tasks, with 1,024 leaves of 25 µs", &method_forkjoin,
	  RUNTIMES, 30, "workers", "1,2,4,8,16,32,64,128,256,512,1024", 1, 1024, true },
	{ "recursion", "Peak memory of Fibonacci by tasks: spawn two, join two", &method_recursion,
	  RUNTIMES, 100, "depth", "25", 2, 28, false },
	{ "memory", "Memory for each parked task, and what is kept after they end", &method_memory,
	  RUNTIMES, 50, "tasks", "100000", 1, 1000000, false },
	{ "tasks", "Spawning, parking, waking and joining a task, among many", &method_park,
	  RUNTIMES, 20, "tasks", "1000,10000,100000", 1, 1000000, false },
	{ "timers", "CPU time to set a timer and wake from it, among many", &method_timers,
	  RUNTIMES, 30, "timers", "1000,10000", 1, 1000000, false },
	{ "event", "What the flight recorder adds to a yield, which is one event", &method_event,
	  KIND_OURS, 20, "", "", 0, 0, false },
	{ "recording", "Closed-loop echo on 256 connections, without and with the flight recorder",
	  &method_recording, KIND_OURS, 50, "recorder", "0,1", 0, 1, false },
	{ "scrape", "Delay of a task that wakes often, while another writes Prometheus text",
	  &method_scrape, KIND_OURS, 10, "parked tasks", "100000", 1, 1000000, false },
};
