// SPDX-License-Identifier: GPL-2.0
/* Runs: icount:module icount:uring icount:thread */
/* At the default thresholds: when a stall is reported, what it says, and how long a spare stays. */
#include "reports.h"
#include "rival.h"

#define RESCUE (4 * CSL_MS)
#define THRESHOLD (50 * CSL_MS)
#define LINGER (500 * CSL_MS)

extern const char planted_start[] __asm__("__start_planted");
extern const char planted_stop[] __asm__("__stop_planted");

static _Atomic int64_t reported_at;

/* Of the last timed stall: the time that went to no thread of this process. */
static int64_t foreign;

static void log_and_release(const struct csl_stall *stall, void *culprit)
{
	log_stall(stall, NULL);
	if (stall->ended)
		return;
	reported_at = csl_now();
	culprit_release(culprit);
}

/* The culprit stays until it is named. Gives the report that named it. */
static const struct csl_stall *time_report(struct __test_metadata *_metadata, enum vice vice)
{
	const struct csl_stall *first, *last;
	struct csl_runtime *runtime;
	struct culprit culprit;
	int64_t begin, cpu, length;

	culprit_init(&culprit, vice);
	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1, .on_stall = log_and_release,
						      .on_stall_arg = &culprit)));
	monitor_outranks_rival();
	begin = csl_now();
	cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	MUST(csl_spawn_on(runtime, &culprit.task, culprit_main, &culprit,
			  TASK_OPTS(.name = "culprit")));
	finish(culprit.task);
	length = csl_now() - begin;
	foreign = length - (clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	first = await_report("culprit", true, false);
	last = await_report("culprit", true, true);

	TH_LOG("named after %lld us as %lld long; ended after %lld as %lld long",
	       (long long)(reported_at - begin) / CSL_US, (long long)first->wall_ns / CSL_US,
	       (long long)length / CSL_US, (long long)last->wall_ns / CSL_US);
	EXPECT_EQ(2, stall_log.count);
	EXPECT_LE(THRESHOLD, first->wall_ns);
	EXPECT_GE(reported_at - begin, first->wall_ns);
	EXPECT_GE(THRESHOLD + RESCUE, reported_at - begin);
	EXPECT_GE(length, last->wall_ns);
	EXPECT_LE(length - RESCUE, last->wall_ns);
	EXPECT_EQ(first->cause, last->cause);
	EXPECT_EQ(first->address, last->address);
	return first;
}

TEST(a_loop)
{
	const struct csl_stall *stall = time_report(_metadata, SPINS);

	EXPECT_EQ(CSL_STALL_COMPUTING, stall->cause);
	EXPECT_GE(stall->wall_ns, stall->cpu_ns);
	TH_LOG("%ld ns went to the kernel's own threads", foreign);
	EXPECT_LE(stall->wall_ns - foreign - CSL_MS, stall->cpu_ns);
	EXPECT_TRUE(lies_in(stall->address, planted_start, planted_stop));
}

static void *spin_elsewhere_first(void *culprit)
{
	stall_for(SPINS, THRESHOLD / 2);
	return culprit_main(culprit);
}

/* The module's one sample comes early, and may even fall in the handler of the stop signal. */
TASK_TEST(the_place_is_where_it_was_last_stopped, .workers = 1, .on_stall = log_stall)
{
	struct culprit culprit;

	culprit_init(&culprit, SPINS);
	MUST(csl_spawn(&culprit.task, spin_elsewhere_first, &culprit,
		       TASK_OPTS(.name = "culprit")));
	await_report("culprit", true, false);
	culprit_finish(&culprit);
	for (int ended = 0; ended < 2; ended++)
		EXPECT_TRUE(lies_in(await_report("culprit", true, ended)->address, planted_start,
				    planted_stop));
}

TEST(a_blocking_call)
{
	const struct csl_stall *stall = time_report(_metadata, BLOCKS);

	EXPECT_EQ(CSL_STALL_BLOCKED, stall->cause);
	EXPECT_GE(100 * CSL_US, stall->cpu_ns);
	EXPECT_EQ(on_module(), !!stall->address);
	EXPECT_FALSE(lies_in(stall->address, planted_start, planted_stop));
}

TASK_TEST(counts_those_who_wait, .workers = 1, .flags = CSL_RUNTIME_NO_RESCUE,
	  .on_stall = log_stall)
{
	for (int i = 0; i < 7; i++)
		MUST(csl_spawn(NULL, return_arg, NULL, NULL));
	stall_for(BLOCKS, THRESHOLD + RESCUE + CSL_MS);
	EXPECT_EQ(1, stall_log.count);
	EXPECT_EQ(7, stall_log.entries[0].stall.waiting);
}

static void *block_for_100_ms(void *unused)
{
	stall_for(BLOCKS, 100 * CSL_MS);
	return NULL;
}

/* The first is named after 50 ms. The next nine end within a second of that line. */
TEST(a_line_a_second_counts_the_stalls_between)
{
	struct csl_runtime *runtime;
	int lines;

	divert_stderr();
	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1)));
	for (int i = 0; i < 10; i++)
		run_named(runtime, "early", block_for_100_ms);
	lines = count_in_output("\n");
	nap(20 * CSL_MS);
	run_named(runtime, "late", block_for_100_ms);
	nap(CSL_MS);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	restore_stderr();

	EXPECT_EQ(1, lines);
	EXPECT_EQ(2, count_in_output("\n"));
	EXPECT_EQ(2, count_in_output(" has been stalled for 50 ms, 0 ms of it on a CPU: blocked"));
	EXPECT_EQ(1, count_in_output(" \"late\" "));
	EXPECT_EQ(1, count_in_output("; 9 more not shown\n"));
	TH_LOG("%s", output);
}

TEST(endless_stalls_get_one_line_each_a_second_apart)
{
	struct csl_runtime *runtime;
	struct culprit culprits[3];
	int before[5], after[5];
	int64_t begin;

	divert_stderr();
	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1)));
	begin = csl_now();
	for (size_t i = 0; i < ARRAY_SIZE(culprits); i++) {
		culprit_init(&culprits[i], BLOCKS);
		MUST(csl_spawn_on(runtime, &culprits[i].task, culprit_main, &culprits[i], NULL));
	}
	for (int i = 0; i < 5; i++) {
		csl_sleep_until(begin + i * CSL_SEC + THRESHOLD - CSL_MS);
		before[i] = count_in_output("\n");
		nap(RESCUE + 2 * CSL_MS);
		after[i] = count_in_output("\n");
	}
	for (size_t i = 0; i < ARRAY_SIZE(culprits); i++)
		culprit_finish(&culprits[i]);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	restore_stderr();

	for (int i = 0; i < 5; i++) {
		EXPECT_EQ(min64(i, 3), before[i]);
		EXPECT_EQ(min64(i + 1, 3), after[i]);
	}
}

static void rescue_once(void)
{
	struct culprit culprit;

	culprit_start(&culprit, BLOCKS, 0);
	MUST(EVENTUALLY(culprit.tid) - 1);
	culprit_finish(&culprit);
}

/* With no deputy, which would stay for longer. The other is the one in reserve. */
TASK_TEST(a_spare_stays_for_half_a_second, .workers = 1, .rescue_ns = RESCUE)
{
	struct culprit culprit;
	int64_t idle_from;

	culprit_start(&culprit, BLOCKS, 0);
	ASSERT_TRUE(EVENTUALLY(threads_named("csl-spare", NULL) == 2));
	culprit_finish(&culprit);
	idle_from = csl_now();
	csl_sleep_until(idle_from + LINGER - 5 * CSL_MS);
	EXPECT_EQ(2, threads_named("csl-spare", NULL));
	csl_sleep_until(idle_from + LINGER + 5 * CSL_MS);
	EXPECT_EQ(1, threads_named("csl-spare", NULL));
}

static _Atomic int running, overlaps;

static void *count_overlaps(void *unused)
{
	while (!csl_safepoint()) {
		overlaps += ++running > 1;
		work_a_little();
		running--;
	}
	return NULL;
}

/* The spare is still there, and the kernel would switch between two threads many times in 50 ms. */
TASK_TEST(one_worker_runs_one_task_at_a_time_again, .workers = 1)
{
	struct csl_task *tasks[] = { start(count_overlaps, NULL), start(count_overlaps, NULL) };
	uint64_t rescues;

	rescue_once();
	/* New spares take the only CPU as they start, and a holder that loses it is rescued too. */
	nap(5 * CSL_MS);
	/* If that is how this task got to run, the other is still in the midst of its work. */
	ASSERT_TRUE(EVENTUALLY(!running));
	rescues = rescues_so_far();
	overlaps = 0;
	nap(50 * CSL_MS);
	EXPECT_EQ(rescues, rescues_so_far());
	EXPECT_EQ(0, overlaps);
	cancel_and_finish(tasks[0]);
	cancel_and_finish(tasks[1]);
}

TEST_HARNESS_MAIN
