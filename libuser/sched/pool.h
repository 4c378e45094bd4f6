/* SPDX-License-Identifier: MIT */
/*
 * A pool of plain threads, which start as jobs come and retire when idle. At its cap, or when the
 * system refuses a thread, jobs wait in order for the threads that it has.
 */
#ifndef CSL_SCHED_POOL_H
#define CSL_SCHED_POOL_H

#include <pthread.h>

#include "base/thread.h"
#include "sched/wait.h"

struct pool_job {
	struct list link;
	void (*run)(struct pool_job *job);
	/* Optional. It comes once the thread counts as free; the pool then leaves the job alone. */
	void (*finish)(struct pool_job *job);
	bool behind; /* set by pool_submit(): every thread had a job already */
};

struct pool {
	struct lock lock;
	struct list jobs;
	struct list idle; /* threads; the latest first, so that the others can retire */
	struct list watchers; /* wait for the counts below to fall */
	size_t unfinished;
	_Atomic size_t to_run; /* of those, the ones whose run() has yet to return */
	uint32_t threads, max_threads;
	uint32_t starting; /* threads that are not yet counted; none retires meanwhile */
	bool closing;
	bool has_retired;
	pthread_t retired; /* the last thread to end; it joins the one before */
	struct thread_family *family;
	enum csl_thread_role role;
};

static inline void pool_job_init(struct pool_job *job, void (*run)(struct pool_job *job),
				 void (*when_done)(struct pool_job *job))
{
	*job = (struct pool_job){ .run = run, .finish = when_done };
}

void pool_init(struct pool *pool, struct thread_family *family, enum csl_thread_role role,
	       uint32_t max_threads);

/* Fails only if the pool has no thread and cannot start one. Any thread. */
int pool_submit(struct pool *pool, struct pool_job *job);

/* Takes back a job that has not started. False if it has. */
bool pool_withdraw(struct pool *pool, struct pool_job *job);

/* Waits until no job is left. */
int pool_drain(struct pool *pool, int64_t deadline);

/* After a drain: waits for the threads to end. */
void pool_destroy(struct pool *pool);

#endif
