// SPDX-License-Identifier: MIT
#include <cpuslice/runtime.h>

#include "base/thread.h"
#include "sched/pool.h"

/* Long enough that a steady trickle of jobs starts no threads. */
#define POOL_LINGER CSL_SEC

void pool_init(struct pool *pool, struct thread_family *family, enum csl_thread_role role,
	       uint32_t max_threads)
{
	*pool = (struct pool){ .family = family, .role = role, .max_threads = max_threads };
	lock_init_ordering(&pool->lock);
	list_init(&pool->jobs);
	list_init(&pool->idle);
	list_init(&pool->watchers);
}

static void wake_all(struct list *queue)
{
	struct list claimed;

	list_init(&claimed);
	wait_claim_all(queue, 0, &claimed);
	wait_wake_all(&claimed);
}

static void job_finished(struct pool *pool)
{
	if (!--pool->unfinished)
		wake_all(&pool->watchers);
}

static void *pool_main(void *arg);

/*
 * Under the lock: starts a thread if @jobs are more than the threads. A thread that has run its
 * job counts as free even before it is back, or a busy machine would keep growing the pool.
 *
 * A start is slow, and each worker that waited for it would be taken over by a spare that then
 * waited too. So this drops the lock meanwhile, except for the first thread: until that exists,
 * nobody can tell whether a job would ever run.
 */
static int grow(struct pool *pool, size_t jobs)
{
	pthread_t thread;
	int err;

	if (jobs <= pool->threads || pool->threads + pool->starting == pool->max_threads)
		return 0;
	if (pool->threads) {
		pool->starting++;
		lock_release(&pool->lock);
		err = thread_start(&thread, pool_main, pool);
		lock_acquire(&pool->lock);
		pool->starting--;
	} else {
		err = thread_start(&thread, pool_main, pool);
	}
	pool->threads += !err;
	return err;
}

/* Called and returns with the lock held. NULL when it is time to retire. */
static struct pool_job *await_job(struct pool *pool)
{
	struct pool_job *job;
	bool expired = false;

	while (list_empty(&pool->jobs)) {
		if ((expired && !pool->starting) || pool->closing)
			return NULL;
		expired = wait_on(pool->idle.next, &pool->lock, thread_retires_at(POOL_LINGER));
		lock_acquire(&pool->lock);
	}
	job = container_of(pool->jobs.next, struct pool_job, link);
	list_del(&job->link);
	return job;
}

static void *pool_main(void *arg)
{
	struct pool *pool = arg;
	struct pool_job *job;
	pthread_t previous;
	bool has_previous;

	thread_enter(pool->family, pool->role, 0);
	lock_acquire(&pool->lock);
	while ((job = await_job(pool))) {
		void (*finish)(struct pool_job *) = job->finish;

		/* The jobs behind this one may have come while no thread could be had. */
		grow(pool, atomic_load(&pool->to_run));
		lock_release(&pool->lock);
		job->run(job);
		atomic_fetch_sub(&pool->to_run, 1);
		if (finish)
			finish(job);
		inject(AT_POOL_JOB_DONE);
		lock_acquire(&pool->lock);
		job_finished(pool);
	}
	previous = pool->retired;
	has_previous = pool->has_retired;
	pool->retired = pthread_self();
	pool->has_retired = true;
	if (!--pool->threads)
		wake_all(&pool->watchers);
	lock_release(&pool->lock);

	thread_leave();
	if (has_previous)
		pthread_join(previous, NULL);
	return NULL;
}

int pool_submit(struct pool *pool, struct pool_job *job)
{
	struct wait_entry *idle;
	int err;

	lock_acquire(&pool->lock);
	pool->unfinished++;
	err = grow(pool, atomic_load(&pool->to_run) + 1);
	idle = wait_claim_first(&pool->idle, 0);
	if (pool->threads) {
		list_add_tail(&job->link, &pool->jobs);
		job->behind = atomic_fetch_add(&pool->to_run, 1) >= pool->threads;
		err = 0;
	} else {
		job_finished(pool);
	}
	lock_release(&pool->lock);
	if (idle)
		wait_wake(idle);
	return err;
}

bool pool_withdraw(struct pool *pool, struct pool_job *job)
{
	bool queued;

	inject(AT_POOL_WITHDRAWING);
	lock_acquire(&pool->lock);
	queued = !list_empty(&job->link);
	if (queued) {
		list_del(&job->link);
		atomic_fetch_sub(&pool->to_run, 1);
		job_finished(pool);
	}
	lock_release(&pool->lock);
	return queued;
}

int pool_drain(struct pool *pool, int64_t deadline)
{
	lock_acquire(&pool->lock);
	while (pool->unfinished) {
		const int err = wait_on(&pool->watchers, &pool->lock, deadline);

		if (err)
			return err;
		lock_acquire(&pool->lock);
	}
	lock_release(&pool->lock);
	return 0;
}

void pool_destroy(struct pool *pool)
{
	csl_shield_begin();
	lock_acquire(&pool->lock);
	pool->closing = true;
	wake_all(&pool->idle);
	while (pool->threads) {
		wait_on(&pool->watchers, &pool->lock, CSL_NEVER);
		lock_acquire(&pool->lock);
	}
	lock_release(&pool->lock);
	csl_shield_end();
	if (pool->has_retired)
		pthread_join(pool->retired, NULL);
}
