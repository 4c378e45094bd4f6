// SPDX-License-Identifier: GPL-2.0
/* Runs: host */
/* One call that wakes or visits very many tasks holds up nobody else. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "sched/carrier.h"
#include "tasks.h"

#define CROWD 20000

static struct csl_group *group;
static struct csl_chan *chan;
static struct csl_cond *cond;
static struct csl_mutex *mutexes[CROWD];
static struct csl_rwlock *rwlock;
static int sockets[2];
static atomic_long woken;

/* A way to wait, and the call that ends all such waits. */
struct kind {
	const char *name;
	int (*wait)(long number);
	void (*release)(void);
	int result;
};

static int receive(long number)
{
	return number % 2 ? csl_chan_recv(chan, NULL, CSL_NEVER) :
			    csl_chan_recv(chan, NULL, PATIENCE);
}

static void close_chan(void)
{
	csl_chan_close(chan);
}

static void cancel_group(void)
{
	csl_group_cancel(group);
}

/* With one mutex they would all wait again, for that. */
static int await_broadcast(long number)
{
	int err;

	MUST(csl_mutex_create(&mutexes[number]));
	MUST(csl_mutex_lock(mutexes[number], CSL_NEVER));
	err = csl_cond_wait(cond, mutexes[number], CSL_NEVER);
	MUST(csl_mutex_unlock(mutexes[number]));
	csl_mutex_destroy(mutexes[number]);
	return err;
}

static void broadcast(void)
{
	csl_cond_broadcast(cond);
}

static int read_briefly(long number)
{
	return csl_rwlock_read(rwlock, CSL_NEVER) ?: csl_rwlock_unlock(rwlock);
}

static void admit_readers(void)
{
	MUST(csl_rwlock_unlock(rwlock));
}

static int read_socket(long number)
{
	return (int)csl_recv(sockets[0], &(char){ 0 }, 1, 0, CSL_NEVER);
}

static void close_socket(void)
{
	MUST(csl_close(sockets[0]));
}

static const struct kind kinds[] = {
	{ "csl_chan_close", receive, close_chan, -EPIPE },
	{ "csl_group_cancel", receive, cancel_group, -ECANCELED },
	{ "csl_cond_broadcast", await_broadcast, broadcast, 0 },
	{ "csl_rwlock_unlock", read_briefly, admit_readers, 0 },
	{ "csl_close", read_socket, close_socket, -EBADF },
}, *kind;

static void *wait_in_crowd(void *number)
{
	const int result = kind->wait((long)number);

	woken += result == kind->result;
	return NULL;
}

static void gather(void)
{
	woken = 0;
	MUST(csl_group_create(&group));
	MUST(csl_chan_create(&chan, 0, 0));
	MUST(csl_cond_create(&cond));
	MUST(csl_rwlock_create(&rwlock));
	MUST(csl_rwlock_try_write(rwlock));
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	for (long i = 0; i < CROWD; i++)
		MUST(csl_group_spawn(group, wait_in_crowd, (void *)i, NULL) ?: csl_safepoint());
	await_waiting(CROWD);
}

static void disperse(struct __test_metadata *_metadata)
{
	if (group)
		EXPECT_EQ(0, csl_group_join(group, PATIENCE));
	EXPECT_EQ(CROWD, (long)woken) TH_LOG("by %s", kind->name);
	csl_group_destroy(group);
	csl_chan_destroy(chan);
	csl_cond_destroy(cond);
	csl_rwlock_unlock(rwlock);
	csl_rwlock_destroy(rwlock);
}

static void *count_woken(void *unused)
{
	return (void *)woken;
}

TASK_TEST(a_later_request_passes_most_of_them, .workers = 1, .flags = UNDISTURBED)
{
	for (kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		gather();
		/* Or the call's own time would be charged to the first tier, which then waits. */
		while (task_self()->policy.tier < TIER_LONG)
			csl_sleep_until(0);
		kind->release();
		EXPECT_EQ(0, (long)woken) TH_LOG("%s switched", kind->name);
		EXPECT_GT(CROWD / 2, finish(start(count_woken, NULL))) TH_LOG("%s", kind->name);
		disperse(_metadata);
	}
}

/* The stamp of the last stretch for which the thread has left its worker, and is not blamed. */
static int64_t last_excuse(void)
{
	return carrier_self()->meter.excused;
}

static void list_tasks(void)
{
	waiting_tasks();
}

static void write_statistics(void)
{
	FILE *out = fopen("/dev/null", "we");

	MUST(csl_stats_prometheus(csl_runtime_current(), out));
	fclose(out);
}

static bool leaves_worker(void (*call)(void))
{
	const struct carrier *carrier = carrier_self();
	const int64_t before = last_excuse();

	call();
	return carrier_self() == carrier && last_excuse() > before &&
	       !meter_is_excused(&carrier->meter);
}

TASK_TEST(the_caller_keeps_its_thread_and_leaves_its_worker, .workers = 1,
	  .flags = CSL_RUNTIME_NO_STALL_REPORTS)
{
	EXPECT_FALSE(leaves_worker(list_tasks));
	for (kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		gather();
		if (kind == kinds) {
			EXPECT_TRUE(leaves_worker(list_tasks));
			EXPECT_TRUE(leaves_worker(write_statistics));
		}
		EXPECT_TRUE(leaves_worker(kind->release)) TH_LOG("in %s", kind->name);
		disperse(_metadata);
	}
}

static void *watch_a_cancellation(void *last)
{
	return (void *)(long)task_is_cancelled(last);
}

static struct csl_task *last_member;

static void *be_last(void *unused)
{
	last_member = task_self();
	return sleep_for_ever(NULL);
}

TASK_TEST(destroying_a_group_has_safepoints, .workers = 1, .flags = UNDISTURBED)
{
	struct csl_task *watcher;

	kind = &kinds[1];
	gather();
	MUST(csl_group_spawn(group, be_last, NULL, NULL));
	await_waiting(CROWD + 1);
	watcher = start(watch_a_cancellation, last_member);
	csl_group_destroy(group);
	group = NULL;
	EXPECT_EQ(0, finish(watcher));
	disperse(_metadata);
}

static void *count_if_cancelled(void *unused)
{
	woken += csl_safepoint() == -ECANCELED;
	return NULL;
}

static void *spawn_a_member(void *unused)
{
	MUST(csl_group_spawn(group, count_if_cancelled, NULL, NULL));
	return NULL;
}

/* Otherwise each member that started or ended meanwhile would block a thread, and take a spare. */
TASK_TEST(a_slow_spawn_does_not_lock_its_group, .workers = 1, .flags = UNDISTURBED)
{
	struct lock *stacks = &task_self()->scheduler->stacks.lock;
	pthread_t thread;

	MUST(csl_group_create(&group));
	lock_acquire(stacks);
	MUST(-pthread_create(&thread, NULL, spawn_a_member, NULL));
	MUST(EVENTUALLY(stacks->state & LOCK_CONTENDED) - 1);
	csl_group_cancel(group);
	EXPECT_EQ(-ETIMEDOUT, csl_group_join(group, 0));
	lock_release(stacks);
	pthread_join(thread, NULL);
	csl_group_destroy(group);
	EXPECT_EQ(1, (long)woken);
}

static void *count_sleeps_for(void *lock)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	lock_acquire(lock);
	getrusage(RUSAGE_THREAD, &after);
	lock_release(lock);
	return (void *)(after.ru_nvcsw - before.ru_nvcsw);
}

/* Otherwise a crowd of waiters would take the CPU from a holder that is short of it already. */
TEST(a_long_wait_for_a_lock_takes_few_wake_ups)
{
	struct lock lock = { 0 };
	pthread_t thread;
	void *sleeps;

	lock_acquire(&lock);
	MUST(-pthread_create(&thread, NULL, count_sleeps_for, &lock));
	while (!(lock.state & LOCK_CONTENDED))
		usleep(1000);
	usleep(200000);
	lock_release(&lock);
	pthread_join(thread, &sleeps);
	EXPECT_GE(40 * slowdown, (long)sleeps);
}

#define RACERS 500

static int64_t closing_time;
static atomic_long timed_out;

static void *receive_until_about_then(void *number)
{
	const int err = csl_chan_recv(chan, NULL, closing_time + (long)number * 200);

	woken += err == -EPIPE;
	timed_out += err == -ETIMEDOUT;
	return NULL;
}

static void *close_then(void *unused)
{
	spin_for(closing_time - csl_now());
	csl_chan_close(chan);
	return NULL;
}

TASK_TEST(waiters_that_give_up_between_batches_end_once, .workers = 2)
{
	for (long round = 1; round <= 20; round++) {
		MUST(csl_group_create(&group));
		MUST(csl_chan_create(&chan, 0, 0));
		closing_time = csl_now() + 2 * CSL_MS;
		for (long i = RACERS; i; i--)
			MUST(csl_group_spawn(group, receive_until_about_then, (void *)i, NULL));
		MUST(csl_blocking(close_then, NULL, NULL));
		EXPECT_EQ(0, csl_group_join(group, PATIENCE));
		EXPECT_EQ(round * RACERS, woken + timed_out);
		csl_group_destroy(group);
		csl_chan_destroy(chan);
	}
}

TEST_HARNESS_MAIN
