// SPDX-License-Identifier: GPL-2.0
/* Runs: host:uring host:thread guest:module */
/*
 * A lock's holder runs in the place of its most urgent waiter. Holders here yield to a wall: a task
 * whose slice is an hour. So one that runs at all has been lent a place.
 */
#include <pthread.h>

#include "classes.h"
#include "sched/carrier.h"

#define WALLED .workers = 1, .flags = UNDISTURBED, .slice_ns = CSL_SLICE_MAX

/* A mutex, or one side of a read-write lock. */
struct any_lock {
	struct csl_mutex *mutex;
	struct csl_rwlock *rwlock;
	bool shared;
};

struct holder {
	struct any_lock holds, wants; /* the second may be empty */
	struct csl_task *task;
	atomic_bool holding, may_unlock, done;
	_Atomic uint64_t steps;
	_Atomic(struct csl_class *) runs_as;
};

static struct hog wall;

static struct any_lock new_mutex(void)
{
	struct any_lock lock = { 0 };

	MUST(csl_mutex_create(&lock.mutex));
	return lock;
}

static struct any_lock new_rwlock(void)
{
	struct any_lock lock = { 0 };

	MUST(csl_rwlock_create(&lock.rwlock));
	return lock;
}

static struct any_lock for_reading(struct any_lock lock)
{
	lock.shared = true;
	return lock;
}

static void destroy(struct any_lock lock)
{
	csl_mutex_destroy(lock.mutex);
	csl_rwlock_destroy(lock.rwlock);
}

static int take(struct any_lock lock, int64_t deadline)
{
	if (lock.mutex)
		return csl_mutex_lock(lock.mutex, deadline);
	return (lock.shared ? csl_rwlock_read : csl_rwlock_write)(lock.rwlock, deadline);
}

static void let_go(struct any_lock lock)
{
	MUST(lock.mutex ? csl_mutex_unlock(lock.mutex) : csl_rwlock_unlock(lock.rwlock));
}

static void *take_and_let_go(void *arg)
{
	const struct any_lock *lock = arg;
	const long err = take(*lock, CSL_NEVER);

	if (!err)
		let_go(*lock);
	return (void *)err;
}

static bool step(struct holder *holder)
{
	const int err = csl_safepoint();

	holder->runs_as = task_self()->runs_as;
	holder->steps++;
	return !err;
}

static void *hold(void *arg)
{
	struct holder *holder = arg;

	MUST(take(holder->holds, CSL_NEVER));
	holder->holding = true;
	if (holder->wants.mutex || holder->wants.rwlock) {
		take_and_let_go(&holder->wants);
	} else {
		csl_yield();
		while (!holder->may_unlock && step(holder))
			;
	}
	let_go(holder->holds);
	while (!holder->done && step(holder))
		;
	return NULL;
}

static void holder_start(struct holder *holder, struct csl_class *cls)
{
	holder->task = start_in(cls, hold, holder);
	MUST(EVENTUALLY(holder->holding) - 1);
}

/* All are told first, or one that ran on would be a wall to the others. */
static void holders_stop(struct holder *holders, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		holders[i].done = true;
		csl_cancel(holders[i].task);
	}
	for (size_t i = 0; i < count; i++)
		finish(holders[i].task);
}

static void wall_start(void)
{
	hogs_start_in(NULL, wall_main, &wall, 1);
	MUST(EVENTUALLY(wall.chunks) - 1);
}

/* Does it stand still while the wall does some milliseconds of work? */
static bool is_walled_in(const struct holder *holder)
{
	const uint64_t steps = holder->steps, goal = wall.chunks + 10000;

	MUST(EVENTUALLY(wall.chunks > goal) - 1);
	return holder->steps == steps;
}

static void expect_one_loan(struct __test_metadata *_metadata, struct any_lock taken,
			    struct any_lock wanted)
{
	struct holder holder = { .holds = taken, .may_unlock = true };

	wall_start();
	holder_start(&holder, NULL);
	EXPECT_TRUE(is_walled_in(&holder));
	EXPECT_EQ(0, take(wanted, PATIENCE));
	let_go(wanted);
	EXPECT_TRUE(EVENTUALLY(is_walled_in(&holder)));
	hogs_stop(&wall, 1);
	holders_stop(&holder, 1);
}

TASK_TEST(a_holder_has_a_requests_place_until_it_unlocks, WALLED)
{
	const struct any_lock mutex = new_mutex(), rwlock = new_rwlock();

	expect_one_loan(_metadata, mutex, mutex);
	expect_one_loan(_metadata, rwlock, rwlock);
	expect_one_loan(_metadata, rwlock, for_reading(rwlock));
	expect_one_loan(_metadata, for_reading(rwlock), rwlock);
	destroy(mutex);
	destroy(rwlock);
}

TASK_TEST(a_plain_thread_lends_to_every_reader, WALLED)
{
	struct any_lock lock = new_rwlock();
	struct holder readers[20];
	void *result;

	wall_start();
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		readers[i] = (struct holder){ .holds = for_reading(lock), .may_unlock = true };
		holder_start(&readers[i], NULL);
	}
	EXPECT_EQ(0, csl_blocking(take_and_let_go, &lock, &result));
	EXPECT_EQ(NULL, result);
	hogs_stop(&wall, 1);
	holders_stop(readers, ARRAY_SIZE(readers));
	destroy(lock);
}

static void *time_out(void *lock)
{
	return (void *)(long)take(*(struct any_lock *)lock, csl_now() + 30 * CSL_MS);
}

TASK_TEST(a_chain_passes_a_class_on_and_gives_it_back, WALLED)
{
	struct csl_class *high = CLASS(.priority = CSL_PRIORITY_HIGH);
	struct any_lock locks[] = { new_mutex(), new_rwlock(), new_mutex(), new_mutex() };
	struct holder chain[ARRAY_SIZE(locks)];
	struct any_lock *last = &locks[ARRAY_SIZE(locks) - 1];
	struct csl_task *waiter;

	wall_start();
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++) {
		chain[i] = (struct holder){ .holds = locks[i] };
		if (i)
			chain[i].wants = locks[i - 1];
		holder_start(&chain[i], NULL);
	}
	waiter = start_in(high, take_and_let_go, last);
	EXPECT_TRUE(EVENTUALLY(chain[0].runs_as == high));
	EXPECT_EQ(-ECANCELED, cancel_and_finish(waiter));
	EXPECT_TRUE(EVENTUALLY(!chain[0].runs_as));

	waiter = start_in(high, time_out, last);
	EXPECT_EQ(-ETIMEDOUT, finish(waiter));
	EXPECT_TRUE(EVENTUALLY(!chain[0].runs_as));

	waiter = start_in(high, take_and_let_go, last);
	chain[0].may_unlock = true;
	EXPECT_EQ(0, finish(waiter));
	hogs_stop(&wall, 1);
	holders_stop(chain, ARRAY_SIZE(chain));
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++) {
		EXPECT_EQ(NULL, atomic_load(&chain[i].runs_as));
		destroy(locks[i]);
	}
	csl_class_release(high);
}

/* The start of the wait is its first change, so the 32nd fall is the 65th. */
TASK_TEST(a_wait_passes_on_64_changes_and_then_no_fall, .workers = 1, .flags = UNDISTURBED)
{
	struct csl_class *heavy = CLASS(.weight = 200);
	struct any_lock locks[] = { new_mutex(), new_mutex() };
	struct holder chain[] = { { .holds = locks[0] }, { .holds = locks[1], .wants = locks[0] } };

	holder_start(&chain[0], NULL);
	holder_start(&chain[1], NULL);
	MUST(EVENTUALLY(chain[1].task->waiter.state & WAIT_PARKED) - 1);
	for (int fall = 1; fall <= 32; fall++) {
		struct csl_task *waiter = start_in(heavy, take_and_let_go, &locks[1]);

		EXPECT_TRUE(EVENTUALLY(chain[0].runs_as == heavy));
		EXPECT_EQ(-ECANCELED, cancel_and_finish(waiter));
		if (fall < 32)
			MUST(EVENTUALLY(!chain[0].runs_as) - 1);
	}
	for (int i = 0; i < 10; i++) {
		const uint64_t steps = chain[0].steps;

		MUST(EVENTUALLY(chain[0].steps > steps) - 1);
	}
	EXPECT_EQ(heavy, atomic_load(&chain[0].runs_as));
	holders_stop(chain, ARRAY_SIZE(chain));
	destroy(locks[0]);
	destroy(locks[1]);
	csl_class_release(heavy);
}

TASK_TEST(a_timeout_gives_the_place_back, WALLED)
{
	struct holder holder = { .holds = new_mutex() };

	wall_start();
	holder_start(&holder, NULL);
	while (!holder.steps)
		EXPECT_EQ(-ETIMEDOUT, take(holder.holds, csl_now() + 5 * CSL_MS));
	/* It may be in the middle of a step. */
	nap(CSL_MS);
	EXPECT_TRUE(is_walled_in(&holder) || is_walled_in(&holder));
	hogs_stop(&wall, 1);
	holders_stop(&holder, 1);
	destroy(holder.holds);
}

TASK_TEST(the_heavier_class_is_lent_and_never_the_lighter, .workers = 1, .flags = UNDISTURBED)
{
	struct csl_class *light = CLASS(.weight = 50), *heavy = CLASS(.weight = 200);
	struct csl_class *middle = CLASS(.weight = 100);
	struct holder holder = { .holds = new_mutex() };
	struct csl_task *waiter;
	uint64_t steps;

	holder_start(&holder, middle);
	waiter = start_in(heavy, take_and_let_go, &holder.holds);
	EXPECT_TRUE(EVENTUALLY(holder.runs_as == heavy));
	cancel_and_finish(waiter);
	waiter = start_in(light, take_and_let_go, &holder.holds);
	await_waiting(1);
	steps = holder.steps;
	EXPECT_TRUE(EVENTUALLY(holder.steps > steps + 100000));
	EXPECT_EQ(middle, atomic_load(&holder.runs_as));
	holders_stop(&holder, 1);
	EXPECT_EQ(0, finish(waiter));
	destroy(holder.holds);
	csl_class_release(light);
	csl_class_release(middle);
	csl_class_release(heavy);
}

static struct any_lock four[4];

static void *hold_four(void *holder)
{
	for (size_t i = 0; i < ARRAY_SIZE(four); i++)
		MUST(take(four[i], CSL_NEVER));
	while (step(holder))
		;
	for (size_t i = 0; i < ARRAY_SIZE(four); i++)
		let_go(four[i]);
	return NULL;
}

/* Size ranks before weight, and a yield makes the waiters' sizes equal however slowly they start. */
static void *take_as_long_work(void *lock)
{
	csl_yield();
	return take_and_let_go(lock);
}

TASK_TEST(a_holder_keeps_the_three_most_urgent_loans, .workers = 1, .flags = UNDISTURBED)
{
	struct csl_class *classes[ARRAY_SIZE(four)];
	struct csl_task *waiters[ARRAY_SIZE(four)];
	struct holder holder = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(four); i++) {
		four[i] = new_mutex();
		classes[i] = CLASS(.weight = 200 + 100 * i);
	}
	holder.task = start(hold_four, &holder);
	MUST(EVENTUALLY(holder.steps) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(four); i++) {
		waiters[i] = start_in(classes[i], take_as_long_work, &four[i]);
		EXPECT_TRUE(EVENTUALLY(holder.runs_as == classes[i]));
	}
	for (size_t i = ARRAY_SIZE(four); --i;) {
		EXPECT_EQ(-ECANCELED, cancel_and_finish(waiters[i]));
		EXPECT_TRUE(EVENTUALLY(holder.runs_as == (i > 1 ? classes[i - 1] : NULL)));
	}
	cancel_and_finish(holder.task);
	EXPECT_EQ(0, finish(waiters[0]));
	for (size_t i = 0; i < ARRAY_SIZE(four); i++) {
		destroy(four[i]);
		csl_class_release(classes[i]);
	}
}

static struct any_lock ring[3];
static atomic_uint ring_holders;

static void *join_the_cycle(void *number)
{
	const long own = (long)number;
	void *result;

	MUST(take(ring[own], CSL_NEVER));
	ring_holders++;
	MUST(EVENTUALLY(ring_holders == ARRAY_SIZE(ring)) - 1);
	result = take_and_let_go(&ring[(own + 1) % ARRAY_SIZE(ring)]);
	let_go(ring[own]);
	return result;
}

/* Apart from the caller's own. */
static uint64_t runs_during_a_nap(void)
{
	const uint64_t runs = STAT_SUM(csl_runtime_current(), runs);

	nap(20 * CSL_MS);
	return STAT_SUM(csl_runtime_current(), runs) - runs - 1;
}

TASK_TEST(a_deadlock_comes_to_rest, .workers = 3, .flags = UNDISTURBED)
{
	struct csl_class *classes[ARRAY_SIZE(ring)], *high = CLASS(.priority = CSL_PRIORITY_HIGH);
	struct csl_task *tasks[ARRAY_SIZE(ring)];

	for (size_t i = 0; i < ARRAY_SIZE(ring); i++) {
		ring[i] = i ? new_mutex() : new_rwlock();
		classes[i] = CLASS();
		tasks[i] = start_in(classes[i], join_the_cycle, (void *)i);
	}
	MUST(EVENTUALLY(ring_holders == ARRAY_SIZE(ring)) - 1);
	EXPECT_TRUE(EVENTUALLY(!runs_during_a_nap()));
	MUST(csl_set_class(high));
	for (int i = 0; i < 30; i++)
		EXPECT_EQ(-ETIMEDOUT, take(ring[i % 3], csl_now() + i * CSL_US));
	EXPECT_TRUE(EVENTUALLY(!runs_during_a_nap()));
	EXPECT_EQ(-ECANCELED, cancel_and_finish(tasks[0]));
	for (size_t i = ARRAY_SIZE(ring); --i;)
		EXPECT_EQ(0, finish(tasks[i]));
	for (size_t i = 0; i < ARRAY_SIZE(ring); i++) {
		destroy(ring[i]);
		csl_class_release(classes[i]);
	}
	csl_class_release(high);
}

static void *end_holding(void *locks)
{
	for (int i = 0; i < 2; i++)
		MUST(take(((struct any_lock *)locks)[i], CSL_NEVER));
	return NULL;
}

static void *try_to_unlock(void *locks)
{
	const struct any_lock *lock = locks;

	return (void *)(long)(csl_mutex_unlock(lock[0].mutex) == -EPERM &&
			      csl_rwlock_unlock(lock[1].rwlock) == -EPERM);
}

TEST(a_task_that_ends_holding_locks_keeps_them_past_its_runtime)
{
	struct any_lock locks[] = { new_mutex(), new_rwlock() };

	for (int round = 0; round < 2; round++) {
		struct csl_runtime *runtime;
		struct csl_class *high;
		struct csl_task *task;

		MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1, .flags = UNDISTURBED)));
		high = class_in(runtime, CLASS_OPTS(.priority = CSL_PRIORITY_HIGH));
		if (!round) {
			MUST(csl_spawn_on(runtime, &task, end_holding, locks, NULL));
			finish(task);
		}
		MUST(csl_spawn_on(runtime, &task, try_to_unlock, locks, NULL));
		EXPECT_EQ(true, finish(task));
		MUST(csl_spawn_on(runtime, &task, time_out, &locks[round], TASK_OPTS(.cls = high)));
		EXPECT_EQ(-ETIMEDOUT, finish(task));
		csl_class_release(high);
		MUST(csl_runtime_stop(runtime, PATIENCE));
	}
	destroy(locks[0]);
	destroy(locks[1]);
}

static void *child_class(void *unused)
{
	csl_yield();
	return task_self()->runs_as;
}

/* At the third level its children are deferred, and wait in its queue with it. */
static void *hold_with_children(void *arg)
{
	static _Atomic int depth;
	struct holder *holder = arg;
	struct csl_task *child;
	void *result;

	if (++depth < POLICY_NESTED) {
		MUST(csl_join(start(hold_with_children, holder), &result, CSL_NEVER));
		return result;
	}
	MUST(take(holder->holds, CSL_NEVER));
	child = start(child_class, NULL);
	holder->task = start_in(holder->runs_as, take_and_let_go, &holder->holds);
	while (task_self()->runs_as != holder->runs_as)
		csl_safepoint();
	MUST(csl_join(child, &result, CSL_NEVER));
	let_go(holder->holds);
	return result;
}

TASK_TEST(a_holders_children_are_lent_nothing, .workers = 1, .flags = UNDISTURBED)
{
	struct csl_class *high = CLASS(.priority = CSL_PRIORITY_HIGH);
	struct holder holder = { .holds = new_mutex(), .runs_as = high };

	EXPECT_EQ(0, finish(start(hold_with_children, &holder)));
	EXPECT_EQ(0, finish(holder.task));
	destroy(holder.holds);
	csl_class_release(high);
}

TEST_HARNESS_MAIN
