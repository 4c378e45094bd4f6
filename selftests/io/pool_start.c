// SPDX-License-Identifier: GPL-2.0
/* Runs: host */
/* While one task starts a thread for the blocking pool, which can take long, the pool works on. */
#include <pthread.h>

#include "held_job.h"

enum gate {
	GATE_OPEN,
	GATE_ARMED, /* the next thread's start will wait */
	GATE_WAITING,
	GATE_REFUSING,
};

static _Atomic enum gate gate;
static atomic_int threads_asked_for;

/* Keeps its thread, so that no other task can start on the caller's worker. */
static void block_while(enum gate state)
{
	const int64_t deadline = PATIENCE;

	while (gate == state) {
		MUST(deadline - csl_now());
		usleep(1000);
	}
}

typeof(pthread_create) __real_pthread_create, __wrap_pthread_create;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*fn)(void *),
			  void *arg)
{
	bool refused = false;

	threads_asked_for++;
	if (atomic_compare_exchange_strong(&gate, &(enum gate){ GATE_ARMED }, GATE_WAITING)) {
		block_while(GATE_WAITING);
		refused = atomic_exchange(&gate, GATE_OPEN) == GATE_REFUSING;
	}
	return refused ? EAGAIN : __real_pthread_create(thread, attr, fn, arg);
}

static void *try_job_once(void *arg)
{
	return (void *)(long)csl_blocking_interruptible(return_arg, NULL, NULL, NULL, 0);
}

/* The pool's one thread is busy, and @fn is in the midst of starting a second, on the other worker. */
static void begin_slow_start(struct csl_task *tasks[2], csl_fn fn)
{
	sem_init(&go, 0, 0);
	tasks[0] = start(run_held_job, NULL);
	MUST(EVENTUALLY(started == 1) - 1);
	threads_asked_for = 0;
	gate = GATE_ARMED;
	tasks[1] = start(fn, NULL);
	block_while(GATE_ARMED);
}

TASK_TEST(another_job_does_not_wait_for_the_start, .workers = 2, .flags = UNDISTURBED)
{
	struct csl_task *tasks[2];

	begin_slow_start(tasks, try_job_once);
	EXPECT_EQ(0, csl_blocking(return_arg, NULL, NULL));
	gate = GATE_OPEN;
	EXPECT_EQ(0, finish(tasks[1]));
	sem_post(&go);
	EXPECT_EQ(0, finish(tasks[0]));
}

TASK_TEST(the_thread_counts_towards_the_cap, .workers = 2, .blocking_threads = 2,
	  .flags = UNDISTURBED)
{
	struct csl_task *tasks[2];

	begin_slow_start(tasks, try_job_once);
	EXPECT_EQ(-ETIMEDOUT, (long)try_job_once(NULL));
	gate = GATE_OPEN;
	EXPECT_EQ(0, finish(tasks[1]));
	EXPECT_EQ(1, (int)threads_asked_for);
	sem_post(&go);
	EXPECT_EQ(0, finish(tasks[0]));
}

TASK_TEST(a_job_whose_thread_is_refused_keeps_its_deadline, .workers = 2, .flags = UNDISTURBED)
{
	struct csl_task *tasks[2], *later;

	begin_slow_start(tasks, try_job_once);
	later = start(run_held_job, NULL);
	EXPECT_TRUE(EVENTUALLY(started == 2));
	gate = GATE_REFUSING;
	EXPECT_EQ(-ETIMEDOUT, finish(tasks[1]));
	sem_post(&go);
	sem_post(&go);
	EXPECT_EQ(0, finish(tasks[0]));
	EXPECT_EQ(0, finish(later));
}

/* An idle thread retires after a second. Had this one, the refusal would leave the job with none. */
TASK_TEST(the_last_thread_stays_until_the_start_is_over, .workers = 2, .flags = UNDISTURBED)
{
	struct csl_task *tasks[2];

	begin_slow_start(tasks, run_held_job);
	sem_post(&go);
	nap(1500 * CSL_MS);
	sem_post(&go);
	gate = GATE_REFUSING;
	/* No sooner: it may have been woken on the worker that the start holds up. */
	EXPECT_EQ(0, finish(tasks[0]));
	EXPECT_EQ(0, finish(tasks[1]));
	EXPECT_EQ(2, (int)started);
}

TEST_HARNESS_MAIN
