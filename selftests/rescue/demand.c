// SPDX-License-Identifier: GPL-2.0
/* Runs: icount:module icount:uring */
/* With one CPU: how soon a worker is taken over on demand, and how stuck threads share the time. */
#include "loops.h"
#include "rival.h"

#define KERNEL_TICK (4 * CSL_MS)
#define PROMPT (150 * CSL_US)
#define PHASES 12

static _Atomic int64_t worst;
static _Atomic int served, late;

static void note_served(int64_t due)
{
	worst = max64(worst, csl_now() - due);
	late += csl_now() - due > PROMPT;
	served++;
}

static void *sleep_often(void *unused)
{
	for (int64_t due = csl_now() + 700 * CSL_US; !csl_sleep_until(due);
	     due = csl_now() + 700 * CSL_US)
		note_served(due);
	return NULL;
}

/* Takes @count times 10 µs of CPU. */
static void work(int count)
{
	while (count--)
		work_a_little();
}

/* The observer outranks every thread, so that nothing changes while it counts. */
TEST(one_computes_for_each_worker_and_none_starves)
{
	for (uint32_t workers = 1; workers <= 3; workers += 2) {
		struct csl_runtime *runtime = quiet_runtime(workers);
		int64_t least = CSL_NEVER, most_cpu = 0, before[12];
		int most = 0, runnable = 0;

		loops_start(runtime, ARRAY_SIZE(before), work_a_little);
		EXPECT_TRUE(loops_take_turns(2 * ARRAY_SIZE(before)));
		set_priority(0, 1);
		for (size_t i = 0; i < ARRAY_SIZE(before); i++)
			before[i] = loop_cpu(&loops.each[i]);
		for (int i = 0; i < 50; i++) {
			nap(3100 * CSL_US);
			most = (int)max64(most, loops_awake());
			runnable += loops_runnable();
		}
		for (size_t i = 0; i < ARRAY_SIZE(before); i++) {
			least = min64(least, loop_cpu(&loops.each[i]) - before[i]);
			most_cpu = max64(most_cpu, loop_cpu(&loops.each[i]) - before[i]);
		}
		MUST(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
		TH_LOG("%d at once; each had %lld to %lld us", most, (long long)least / CSL_US,
		       (long long)most_cpu / CSL_US);
		/* One may wait for the CPU between its seat and its sleep; with CFS, one a worker. */
		EXPECT_GE((int)(workers + (kernel_has_cfs() ? workers : 1)), most);
		EXPECT_GE(50 * loops.count / 2, runnable);
		EXPECT_LT(0, least);
		loops_stop();
		MUST(csl_runtime_stop(runtime, PATIENCE));
	}
}

/* The last spare blocks, so nobody gives out turns. */
TEST(in_a_standstill_sleepers_go_on_and_leave_the_cpu_free)
{
	const int64_t length = 300 * CSL_MS;
	struct csl_runtime *runtime;
	struct culprit culprit;
	int64_t cpu;

	MUST(csl_runtime_start(&runtime,
			       RUNTIME_OPTS(.workers = 1, .spare_threads = 16, .flags = QUIET)));
	loops_start(runtime, 16, work_a_little);
	EXPECT_TRUE(loops_take_turns(32));
	culprit_init(&culprit, BLOCKS);
	MUST(csl_spawn_on(runtime, &culprit.task, culprit_main, &culprit, NULL));
	EXPECT_TRUE(EVENTUALLY(culprit.tid));
	cpu = loops_cpu();
	nap(length);
	cpu = loops_cpu() - cpu;
	TH_LOG("%lld%% of the CPU", (long long)(100 * cpu / length));
	EXPECT_GE(length * 6 / 10, cpu);
	EXPECT_TRUE(loops_advance());
	culprit_finish(&culprit);
	loops_stop();
	MUST(csl_runtime_stop(runtime, PATIENCE));
}

static void *flood(void *unused)
{
	for (; !nap(CSL_US); served++)
		work(3);
	return NULL;
}

TASK_TEST(together_they_keep_a_fifth_and_the_flood_the_rest, .workers = 1, .flags = QUIET)
{
	int64_t begin, cpu, length;

	loops_start(csl_runtime_current(), 8, work_a_little);
	for (int i = 0; i < 16; i++)
		MUST(csl_spawn(NULL, flood, NULL, NULL));
	nap(30 * CSL_MS);
	begin = csl_now();
	cpu = loops_cpu();
	served = 0;
	nap(300 * CSL_MS);
	cpu = loops_cpu() - cpu;
	length = csl_now() - begin;
	TH_LOG("stuck threads %lld%%, the flood %lld%%", (long long)(100 * cpu / length),
	       (long long)(100 * CSL_US * 30 * served / length));
	/* CFS keeps a seated thread behind the worker for a tick, and then halves its time. */
	EXPECT_LE(length / (kernel_has_cfs() ? 7 : 5), cpu);
	EXPECT_LE(length * 2 / 5, 30 * CSL_US * served);
	loops_stop();
}

static _Atomic int blocked;

static void *block_for_long(void *unused)
{
	blocked++;
	stall_for(BLOCKS, 100 * CSL_MS);
	return NULL;
}

static int64_t wait_behind_60_blocks(void)
{
	int64_t begin;

	blocked = 0;
	for (int i = 0; i < 60; i++)
		MUST(csl_spawn(NULL, block_for_long, NULL, NULL));
	for (begin = csl_now(); blocked < 60;)
		nap(100 * CSL_US);
	return csl_now() - begin;
}

/* By the monitor each would take 3 ms. The first time, each needs a new thread as well. */
TASK_TEST(take_overs_do_not_wait_for_the_monitor, .workers = 1, .flags = QUIET)
{
	const int64_t cold = wait_behind_60_blocks();
	int64_t warm;

	nap(120 * CSL_MS);
	warm = wait_behind_60_blocks();
	TH_LOG("%lld us, then %lld", (long long)cold / CSL_US, (long long)warm / CSL_US);
	EXPECT_GE(60 * CSL_MS, cold);
	EXPECT_GE(12 * CSL_MS, warm);
}

static void *block_beside_a_sleeper(void *rescues)
{
	MUST(csl_spawn(NULL, sleep_often, NULL, NULL));
	csl_yield();
	stall_for(BLOCKS, 1500 * CSL_US);
	*(uint64_t *)rescues = rescues_so_far();
	return NULL;
}

TEST(in_real_time_a_short_block_keeps_its_worker)
{
	uint64_t rescues;

	set_priority(0, 1);
	MUST(csl_run(RUNTIME_OPTS(.workers = 1), block_beside_a_sleeper, &rescues, NULL));
	EXPECT_EQ(0, rescues);
}

/* If each computed until a tick stopped it, the sleeper would wait for 40 ticks. */
TASK_TEST(a_burst_of_stuck_tasks_is_held_back, .workers = 1, .flags = QUIET)
{
	struct csl_task *sleeper = start(sleep_often, NULL);

	nap(CSL_MS);
	loops_start(csl_runtime_current(), 40, work_a_little);
	cancel_and_finish(sleeper);
	TH_LOG("at worst %lld us late", (long long)worst / CSL_US);
	EXPECT_GE(40 * KERNEL_TICK / 3, worst);
	loops_stop();
}

static void *serve_long_requests(void *unused)
{
	for (; !nap(CSL_US); served++)
		work(60);
	return NULL;
}

static uint64_t rescues_during(int64_t length)
{
	const uint64_t before = rescues_so_far();

	served = 0;
	nap(length);
	return rescues_so_far() - before;
}

TASK_TEST(take_overs_stop_while_they_do_not_pay, .workers = 1, .flags = QUIET)
{
	uint64_t rescues;

	for (int i = 0; i < 8; i++)
		MUST(csl_spawn(NULL, serve_long_requests, NULL, NULL));
	rescues_during(20 * CSL_MS);
	rescues = rescues_during(180 * CSL_MS);
	TH_LOG("%d rescues in %d requests", (int)rescues, served);
	EXPECT_LE(285, served);
	/* Each time that patience starts afresh costs one a task. Were it constant, over half. */
	EXPECT_GE((uint64_t)served / 5, rescues);
	MUST(csl_spawn(NULL, sleep_often, NULL, NULL));
	rescues = rescues_during(20 * CSL_MS);
	TH_LOG("%d beside a quick task", (int)rescues);
	EXPECT_LE(5, rescues);
}

static void *check_seldom(void *moves)
{
	for (pid_t tid = gettid(); !csl_safepoint(); tid = gettid()) {
		*(_Atomic int *)moves += tid != gettid();
		work(100);
	}
	return NULL;
}

TASK_TEST(a_task_that_checks_seldom_keeps_its_thread, .workers = 1, .flags = QUIET)
{
	static _Atomic int moves;

	for (int i = 0; i < 3; i++)
		MUST(csl_spawn(NULL, check_seldom, &moves, NULL));
	MUST(csl_spawn(NULL, sleep_often, NULL, NULL));
	nap(30 * CSL_MS);
	moves = 0;
	EXPECT_EQ(0, rescues_during(50 * CSL_MS));
	EXPECT_EQ(0, moves);
	EXPECT_LE(kernel_lets_rescuers_in() ? 50 : 35, served);
}

static enum vice vice;
static int fds[2];
static _Atomic int64_t sent_at;

static void *receive(void *unused)
{
	char byte;

	while (csl_recv(fds[0], &byte, 1, 0, CSL_NEVER) == 1)
		note_served(sent_at);
	return NULL;
}

static void *send_and_stick(void *lead)
{
	const int before = served;

	compute_for(lead);
	sent_at = csl_now();
	MUST(write(fds[1], "x", 1));
	if (vice == BLOCKS)
		stall_for(BLOCKS, 10 * CSL_MS);
	while (served == before)
		work_a_little();
	return NULL;
}

/* Each stall comes after a quiet time, at another phase of the kernel's tick. */
static void *sweep(void *spares_outrank)
{
	/*
	 * On a debug kernel a system call outlasts rescue_ns. A real-time spare would then never get to
	 * sleep, or be given the loop, and keep the only CPU.
	 */
	if (spares_outrank && slowdown == 1)
		monitor_outranks_rival();
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	MUST(csl_spawn(NULL, receive, NULL, NULL));
	for (int i = 0; i < PHASES; i++) {
		csl_sleep_until(((csl_now() + 260 * CSL_MS) / KERNEL_TICK + 1) * KERNEL_TICK +
				i * KERNEL_TICK / PHASES);
		finish(start(send_and_stick, (void *)(i % 2 * 500 * CSL_US)));
	}
	csl_close(fds[0]);
	close(fds[1]);
	return NULL;
}

static int64_t worst_wait(struct __test_metadata *_metadata, enum vice how, int64_t rescue_ns,
			  bool spares_outrank)
{
	vice = how;
	worst = 0;
	late = 0;
	MUST(csl_run(RUNTIME_OPTS(.workers = 1, .flags = QUIET, .rescue_ns = rescue_ns), sweep,
		     (void *)(long)spares_outrank, NULL));
	TH_LOG("%s: at worst %lld us; %d late", how == SPINS ? "a loop" : "a block",
	       (long long)worst / CSL_US, late);
	return worst;
}

TEST(the_module_lets_work_in_within_150_us_and_the_monitor_within_4_ms)
{
	const int64_t bound = on_module() ? PROMPT : 4 * CSL_MS;

	EXPECT_GE(bound, worst_wait(_metadata, BLOCKS, 0, false));
	/* One of the phases may meet the kernel's tick, whose work outranks the spares too. */
	EXPECT_GE(max64(bound, 2 * PROMPT), worst_wait(_metadata, SPINS, 0, true));
	if (on_module())
		EXPECT_GE(1, late);
	/* On the loop's own CPU, the kernel now and then passes the spare over until its tick. */
	EXPECT_GE(bound + KERNEL_TICK, worst_wait(_metadata, SPINS, 0, false));
	if (on_module() && kernel_lets_rescuers_in())
		EXPECT_GE(PHASES / 4, late);
}

TEST(a_rescue_ns_of_50_us_holds_with_any_source)
{
	/* On PREEMPT_RT the hand-over takes longer. The default would miss either bound. */
	const int64_t bound = (kernel_lets_rescuers_in() ? 100 : 120) * CSL_US;

	EXPECT_GE(bound, worst_wait(_metadata, BLOCKS, 50 * CSL_US, false));
	EXPECT_GE(bound, worst_wait(_metadata, SPINS, 50 * CSL_US, true));
}

static uint64_t spares_wakeups(struct csl_runtime *runtime)
{
	const struct rescue *rescue = &runtime->rescue;
	uint64_t sum = 0;

	for (uint32_t i = 1; i < rescue_thread_count(rescue); i++) {
		char status[4096];

		procfs_read(status, sizeof(status), "/proc/self/task/%d/status",
			    rescue->roster.threads[i].carrier.tid);
		sum += procfs_field(status, "\nvoluntary_ctxt_switches:");
	}
	return sum;
}

static void behave(struct __test_metadata *_metadata, struct csl_runtime *runtime)
{
	const uint64_t before = spares_wakeups(runtime);
	struct csl_task *tasks[3];

	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		MUST(csl_spawn_on(runtime, &tasks[i], i ? compute_for : sleep_often,
				  (void *)CSL_NEVER, NULL));
	nap(40 * CSL_MS);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		cancel_and_finish(tasks[i]);
	nap(2 * CSL_SEC);
	EXPECT_LT(0, before);
	EXPECT_EQ(before, spares_wakeups(runtime));
}

TEST(no_spare_wakes_while_tasks_behave_before_a_stall_or_after)
{
	struct csl_runtime *runtime = quiet_runtime(1);
	struct csl_task *task;

	nap(CSL_MS);
	behave(_metadata, runtime);
	MUST(csl_spawn_on(runtime, &task, block_for_long, NULL, NULL));
	finish(task);
	EXPECT_EQ(1, STAT_SUM(runtime, rescues));
	nap(2 * CSL_SEC);
	behave(_metadata, runtime);
	MUST(csl_runtime_stop(runtime, PATIENCE));
}

TEST_HARNESS_MAIN
