// SPDX-License-Identifier: GPL-2.0
/* Runs: icount:module icount:uring */
/* What classes get of one real worker, where time is exact. selftests/policy has more workers. */
#include "classes.h"
#include "rescue/rival.h"

#define ALONE .workers = 1, .flags = CSL_RUNTIME_NO_STALL_REPORTS
#define OTHERS 12

static struct hog first[OTHERS / 2], second[OTHERS];
static int firsts = 2;
static atomic_bool stopped;

static void chunks(struct hog *hog, int count)
{
	while (count--)
		hog_chunk(hog);
}

static void *tiny_tasks(void *hog)
{
	chunks(hog, 30);
	if (!stopped)
		csl_spawn(NULL, tiny_tasks, hog, NULL);
	return NULL;
}

static void *coarse_job(void *hog)
{
	chunks(hog, 2000);
	return NULL;
}

static void *coarse_tasks(void *hog)
{
	coarse_job(hog);
	if (!stopped)
		csl_spawn(NULL, coarse_tasks, hog, NULL);
	return NULL;
}

static void *no_safepoints(void *hog)
{
	while (!stopped)
		hog_chunk(hog);
	return NULL;
}

static void *pool_jobs(void *hog)
{
	while (!stopped && !csl_blocking(coarse_job, hog, NULL))
		;
	return NULL;
}

static void *one_pool_job(void *hog)
{
	csl_blocking(no_safepoints, hog, NULL);
	return NULL;
}

/* The first class's part of the work in the next @length, in percent. */
static uint64_t share_of_first(int64_t length)
{
	uint64_t ours = -hogs_chunks(first, firsts);
	uint64_t theirs = -hogs_chunks(second, OTHERS);

	nap(length);
	ours += hogs_chunks(first, firsts);
	theirs += hogs_chunks(second, OTHERS);
	return (200 * ours / (ours + theirs) + 1) / 2;
}

/* A dozen spawns in a row are a stall in this guest, and to watch for the next one costs 3%. */
static void start_without_a_stall(struct csl_class *cls, struct hog *hogs, int count)
{
	for (int i = 0; i < count; i++) {
		MUST(csl_safepoint());
		hogs_start_in(cls, hog_main, &hogs[i], 1);
	}
}

/* The classes go with the runtime's last task. The first stays valid until then. */
static struct csl_class *start_both(csl_fn second_fn)
{
	struct csl_class *heavy = CLASS(.weight = 300), *light = CLASS(.weight = 100);

	/* Both of two tasks can lose their worker to a job, and CFS then prefers the pool's threads. */
	if (second_fn == pool_jobs && kernel_has_cfs())
		firsts = ARRAY_SIZE(first);
	hogs_start_in(heavy, hog_main, first, firsts);
	hogs_start_in(light, second_fn, second, OTHERS);
	csl_class_release(light);
	return heavy;
}

static void stop_both(struct csl_class *heavy)
{
	stopped = true;
	hogs_stop(first, firsts);
	hogs_stop(second, OTHERS);
	csl_class_release(heavy);
}

TASK_TEST(weights_hold_and_can_change, ALONE)
{
	struct csl_class *heavy = CLASS(.weight = 300), *light = CLASS(.weight = 100);

	start_without_a_stall(heavy, first, firsts);
	start_without_a_stall(light, second, OTHERS);
	csl_class_release(light);
	nap(10 * CSL_MS);
	EXPECT_GE(2, labs((long)share_of_first(50 * CSL_MS) - 75));
	MUST(csl_class_set_weight(heavy, 25));
	nap(5 * CSL_MS);
	EXPECT_GE(2, labs((long)share_of_first(50 * CSL_MS) - 20));
	stop_both(heavy);
}

/* The first turns of stuck threads are free, and are paid off in the first half. */
#define TRICK_TEST(name, fn, length)                      \
	TASK_TEST(name, ALONE)                            \
	{                                                 \
		struct csl_class *heavy = start_both(fn); \
		uint64_t share;                           \
                                                          \
		nap(length);                              \
		share = share_of_first(length);           \
		EXPECT_LE(70, share);                     \
		EXPECT_GE(95, share);                     \
		stop_both(heavy);                         \
	}

TRICK_TEST(tiny_tasks_gain_nothing, tiny_tasks, 20 * CSL_MS)
TRICK_TEST(tasks_with_no_safepoint_gain_nothing, coarse_tasks, 120 * CSL_MS)
TRICK_TEST(loops_with_no_safepoint_gain_nothing, no_safepoints, 200 * CSL_MS)
TRICK_TEST(short_pool_jobs_gain_nothing, pool_jobs, 150 * CSL_MS)
TRICK_TEST(endless_pool_jobs_gain_nothing, one_pool_job, 250 * CSL_MS)

/* The kernel would give the stuck thread and the worker half each. A turn can be 1% of this time. */
TASK_TEST(the_heavier_class_keeps_its_share_with_no_safepoints, ALONE)
{
	struct csl_class *heavy = CLASS(.name = "heavy", .weight = 300);
	int64_t ours, theirs;

	hogs_start_in(NULL, hog_main, second, OTHERS);
	hogs_start_in(heavy, no_safepoints, first, firsts);
	nap(40 * CSL_MS);
	ours = -(int64_t)class_stats("heavy").cpu_ns;
	theirs = -(int64_t)class_stats("default").cpu_ns;
	EXPECT_LE(70, share_of_first(400 * CSL_MS));
	ours += (int64_t)class_stats("heavy").cpu_ns;
	theirs += (int64_t)class_stats("default").cpu_ns;
	TH_LOG("%ld%% by the statistics", 100 * ours / (ours + theirs));
	EXPECT_GE(3, labs(100 * ours / (ours + theirs) - 75));
	stop_both(heavy);
}

TASK_TEST(an_idle_class_gets_a_hundredth_and_all_of_an_idle_worker, ALONE)
{
	struct csl_class *idle = CLASS(.priority = CSL_PRIORITY_IDLE), *busy = CLASS(.weight = 300);
	uint64_t busy_rate, before;

	start_without_a_stall(idle, second, OTHERS);
	start_without_a_stall(busy, first, firsts);
	csl_class_release(idle);
	csl_class_release(busy);
	nap(5 * CSL_MS);
	before = hogs_chunks(first, firsts);
	EXPECT_EQ(99, share_of_first(80 * CSL_MS));
	busy_rate = (hogs_chunks(first, firsts) - before) / 80;
	hogs_stop(first, firsts);
	nap(OTHERS * CSL_MS); /* young tasks are slower in any class, for their checks tick */
	before = hogs_chunks(second, OTHERS);
	nap(20 * CSL_MS);
	EXPECT_LE(busy_rate * 95 / 100, (hogs_chunks(second, OTHERS) - before) / 20);
	hogs_stop(second, OTHERS);
}

TEST_HARNESS_MAIN
