// SPDX-License-Identifier: GPL-2.0
/* Runs: icount:module icount:uring icount:thread */
/* The times in the statistics, against the clock. */
#include "rescue/rival.h"

#define ONE_WORKER .workers = 1, .flags = UNDISTURBED

#define EXPECT_NEAR(expected, seen, error)                                             \
	do {                                                                           \
		const int64_t difference = (int64_t)(seen) - (int64_t)(expected);      \
                                                                                       \
		TH_LOG("%s is off by %lld us", #seen, (long long)difference / CSL_US); \
		EXPECT_GE(error, llabs(difference));                                   \
	} while (0)

static struct csl_worker_stats stats_now(void)
{
	struct csl_worker_stats stats = { .size = sizeof(stats) };

	MUST(csl_stats_worker(csl_runtime_current(), 0, &stats));
	return stats;
}

TASK_TEST(stolen_time_is_what_a_rival_took, ONE_WORKER)
{
	const int64_t turn = 5 * CSL_MS, turns = 4;
	struct csl_worker_stats before, after;
	struct rival rival;

	rival_start(&rival, 0, turn);
	nap(10 * CSL_MS); /* for the threads that are still starting */
	before = stats_now();
	for (int i = 0; i < turns; i++) {
		rival_strike(&rival);
		work_a_little();
		nap(turn); /* a sleep is no loss */
	}
	after = stats_now();
	rival_stop(&rival);
	EXPECT_LE(turns, after.preemptions - before.preemptions);
	EXPECT_NEAR(turns * turn, after.stolen_ns - before.stolen_ns, 500 * CSL_US);
}

struct job {
	const char *name;
	int64_t length, pause;
	int count;
	int64_t run_ns;
	atomic_bool done;
};

/* It counts instructions and not time, so other tasks' turns add nothing to its work. */
static void *do_job(void *arg)
{
	struct job *job = arg;

	for (int i = 0; i < job->count; i++) {
		for (int64_t worked = 0; worked < job->length; worked += 10 * CSL_US) {
			work_a_little();
			csl_safepoint();
		}
		nap(job->pause);
	}
	job->done = true;
	return sleep_for_ever(NULL);
}

static int read_run_time(const struct csl_task_info *task, void *arg)
{
	struct job *job = arg;

	if (!strcmp(task->name, job->name))
		job->run_ns = task->run_ns;
	return 0;
}

TASK_TEST(a_task_is_charged_its_own_work, ONE_WORKER)
{
	struct job jobs[] = {
		{ .name = "long", .length = 30 * CSL_MS, .count = 1 },
		{ .name = "short", .length = 10 * CSL_MS, .count = 1 },
		{ .name = "fitful", .length = 2 * CSL_MS, .pause = 20 * CSL_MS, .count = 5 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		MUST(csl_spawn(NULL, do_job, &jobs[i], TASK_OPTS(.name = jobs[i].name)));
	nap(200 * CSL_MS);
	for (struct job *job = jobs; job < jobs + ARRAY_SIZE(jobs); job++) {
		const int64_t worked = job->count * job->length;

		EXPECT_TRUE(job->done);
		MUST(csl_stats_tasks(csl_runtime_current(), read_run_time, job));
		EXPECT_NEAR(worked, job->run_ns, worked / 20);
	}
}

static void *compute_and_tell(void *arg)
{
	struct csl_task_times *times = arg;

	nap(7 * CSL_MS);
	for (int i = 0; i < 1000; i++) {
		work_a_little();
		csl_safepoint();
	}
	MUST(csl_get_times(times));
	return NULL;
}

/* Both wake at once and compute for 10 ms, so the later is queued for that long, nearly all of it in mid-run. */
TASK_TEST(a_task_knows_its_times_and_the_histogram_has_its_queueing, ONE_WORKER)
{
	struct csl_task_times times[2] = { 0 };
	const struct csl_worker_stats before = stats_now();
	struct csl_task *first = start(compute_and_tell, &times[0]);
	struct csl_task *second = start(compute_and_tell, &times[1]);
	int64_t queued;

	finish(first);
	finish(second);
	queued = times[0].queued_ns + times[1].queued_ns;
	for (int i = 0; i < 2; i++) {
		EXPECT_NEAR(10 * CSL_MS, times[i].run_ns, CSL_MS);
		EXPECT_NEAR(7 * CSL_MS, times[i].waited_ns, 500 * CSL_US);
	}
	EXPECT_NEAR(times[0].run_ns, max64(times[0].queued_ns, times[1].queued_ns), 500 * CSL_US);
	EXPECT_NEAR(queued, stats_now().delay_sum_ns - before.delay_sum_ns, 300 * CSL_US);
}

TASK_TEST(time_that_the_kernel_took_counts_as_queued, ONE_WORKER)
{
	struct csl_task_times before = { 0 }, after = { 0 };
	struct rival rival;

	rival_start(&rival, 0, 5 * CSL_MS);
	nap(10 * CSL_MS);
	MUST(csl_get_times(&before));
	rival_strike(&rival);
	work_a_little();
	MUST(csl_get_times(&after));
	rival_stop(&rival);
	EXPECT_NEAR(5 * CSL_MS, after.queued_ns - before.queued_ns, 300 * CSL_US);
	EXPECT_NEAR(0, after.run_ns - before.run_ns, 300 * CSL_US);
}

/* Gives how late it woke. */
static void *sleep_until(void *due)
{
	csl_sleep_until(*(int64_t *)due);
	return (void *)(csl_now() - *(int64_t *)due);
}

static int64_t own_queueing(void)
{
	struct csl_task_times times = { 0 };

	MUST(csl_get_times(&times));
	return times.queued_ns;
}

/* Each delay aims at the middle of its bucket. A kernel thread may hold up both tasks as the stall ends. */
TASK_TEST(a_delay_lands_in_its_bucket, ONE_WORKER)
{
	for (int bucket = 10; bucket < CSL_DELAY_BUCKETS; bucket++) {
		const int64_t delay = (3 * CSL_US << bucket) / 4;
		int64_t due = csl_now() + CSL_MS;
		struct csl_task *sleeper = start(sleep_until, &due);
		struct csl_worker_stats before, after;
		int64_t late, own;

		nap(100 * CSL_US);
		own = own_queueing();
		before = stats_now();
		stall_for(BLOCKS, due + delay - csl_now());
		late = finish(sleeper);
		after = stats_now();
		own = own_queueing() - own;
		EXPECT_EQ(before.delay[bucket] + 1, after.delay[bucket]);
		/* What this task lost while it read the statistics is in @own, and not yet in the sum. */
		EXPECT_NEAR(late + own / 2, after.delay_sum_ns - before.delay_sum_ns,
			    own / 2 + 200 * CSL_US);
	}
}

TEST_HARNESS_MAIN
