// SPDX-License-Identifier: GPL-2.0
/* Runs: host */
/* The blocking pool grows as far as the system allows, and shrinks again. */
#include <pthread.h>

#include "held_job.h"

#define CROWD 2000
#define FEW 20

/* Gives the number of jobs that failed. */
static int release_all(struct csl_task **tasks, int count)
{
	int failed = 0;

	for (int i = 0; i < count; i++)
		sem_post(&go);
	for (int i = 0; i < count; i++)
		failed += finish(tasks[i]) != 0;
	return failed;
}

/* No address space has room for such a stack. RLIMIT_NPROC would not bind root. */
static void allow_threads(bool allow)
{
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, (size_t)1 << (allow ? 23 : 60));
	MUST(-pthread_setattr_default_np(&attr));
	pthread_attr_destroy(&attr);
}

TASK_TEST(thousands_of_jobs_run_at_once_by_default, .workers = 2,
	  .flags = CSL_RUNTIME_NO_STALL_REPORTS)
{
	static struct csl_task *tasks[CROWD];

	sem_init(&go, 0, 0);
	for (int i = 0; i < CROWD; i++)
		tasks[i] = start(run_held_job, NULL);
	EXPECT_TRUE(EVENTUALLY(started == CROWD));
	EXPECT_EQ(CROWD, count_threads("csl-blocking"));
	EXPECT_EQ(0, release_all(tasks, CROWD));
	nap(CSL_SEC);
	EXPECT_TRUE(EVENTUALLY(!count_threads("csl-blocking")));
}

TASK_TEST(one_job_at_a_time_needs_one_thread, .workers = 1)
{
	for (int i = 0; i < 1000; i++)
		MUST(csl_blocking(return_arg, NULL, NULL));
	EXPECT_EQ(1, count_threads("csl-blocking"));
}

static void queue_behind_one_thread(struct csl_task **tasks)
{
	sem_init(&go, 0, 0);
	tasks[0] = start(run_held_job, NULL);
	MUST(EVENTUALLY(started == 1) - 1);
	allow_threads(false);
	for (int i = 1; i < FEW; i++)
		tasks[i] = start(run_held_job, NULL);
	await_waiting(FEW);
}

TASK_TEST(with_threads_refused_jobs_wait_for_one_that_exists, .workers = 1, .flags = UNDISTURBED)
{
	struct csl_task *tasks[FEW];

	queue_behind_one_thread(tasks);
	EXPECT_EQ(1, count_threads("csl-blocking"));
	EXPECT_EQ(0, release_all(tasks, FEW));
	EXPECT_EQ(FEW, (int)started);
}

TASK_TEST(queued_jobs_get_threads_once_there_are_some, .workers = 1, .flags = UNDISTURBED)
{
	struct csl_task *tasks[FEW];

	queue_behind_one_thread(tasks);
	allow_threads(true);
	sem_post(&go);
	EXPECT_TRUE(EVENTUALLY(started == FEW));
	EXPECT_EQ(0, release_all(tasks, FEW));
}

TASK_TEST(with_no_thread_at_all_a_job_fails, .workers = 1, .flags = UNDISTURBED)
{
	allow_threads(false);
	EXPECT_EQ(-EAGAIN, csl_blocking(return_arg, NULL, NULL));
	allow_threads(true);
	EXPECT_EQ(0, csl_blocking(return_arg, NULL, NULL));
}

TEST_HARNESS_MAIN
