// SPDX-License-Identifier: GPL-2.0
/* Runs: host:uring host:thread icount:module */
/* May-skip: vector_registers_and_a_small_stack_are_left_alone */
/* Stuck threads take turns, and their code cannot tell. demand.c has the times and the shares. */
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "classes.h"
#include "loops.h"

FIXTURE(turns)
{
	struct csl_runtime *runtime;
};

FIXTURE_SETUP(turns)
{
	self->runtime = quiet_runtime(1);
}

FIXTURE_TEARDOWN(turns)
{
	loops_stop();
	EXPECT_EQ(0, csl_runtime_stop(self->runtime, PATIENCE));
}

TEST(all_but_one_a_worker_sleep_and_each_has_turns)
{
	for (uint32_t workers = 1; workers <= 2; workers++) {
		struct csl_runtime *runtime = quiet_runtime(workers);
		const _Atomic uint32_t *sleepers = &runtime->io.scheduler.sleepers.count;

		loops_start(runtime, 8, work_a_little);
		EXPECT_TRUE(EVENTUALLY(*sleepers >= 8 - workers));
		EXPECT_TRUE(loops_advance());
		loops_stop();
		EXPECT_EQ(0, *sleepers);
		EXPECT_EQ(0, csl_runtime_stop(runtime, PATIENCE));
	}
}

static _Atomic(struct proxy *) holders_proxy;
static atomic_bool may_unlock;

static void *hold_with_no_safepoint(void *mutex)
{
	MUST(csl_mutex_lock(mutex, CSL_NEVER));
	holders_proxy = &carrier_self()->turn.proxy;
	while (!may_unlock)
		work_a_little();
	MUST(csl_mutex_unlock(mutex));
	return NULL;
}

static void *lock_and_unlock(void *mutex)
{
	MUST(csl_mutex_lock(mutex, CSL_NEVER));
	MUST(csl_mutex_unlock(mutex));
	return NULL;
}

TASK_TEST(a_stuck_holder_takes_its_turns_in_its_waiters_class, .workers = 1,
	  .flags = CSL_RUNTIME_NO_STALL_REPORTS)
{
	struct csl_class *low = CLASS(.priority = CSL_PRIORITY_IDLE);
	struct csl_class *heavy = CLASS(.weight = 1000);
	struct csl_task *holder, *waiter;
	struct csl_mutex *mutex;
	struct hog rival;

	MUST(csl_mutex_create(&mutex));
	holder = start_in(low, hold_with_no_safepoint, mutex);
	MUST(EVENTUALLY(holders_proxy) - 1);
	hogs_start_in(NULL, hog_main, &rival, 1);
	EXPECT_TRUE(EVENTUALLY(proxy_is_asleep(holders_proxy) && holders_proxy->cls == low));
	waiter = start_in(heavy, lock_and_unlock, mutex);
	EXPECT_TRUE(EVENTUALLY(holders_proxy->cls == heavy));
	may_unlock = true;
	finish(waiter);
	hogs_stop(&rival, 1); /* beside it, the holder waits a hundred times what it has used */
	finish(holder);
	csl_mutex_destroy(mutex);
	csl_class_release(low);
	csl_class_release(heavy);
}

static _Atomic int failed_calls, changed_errnos, sleeps_among_calls;

/* No handler restarts these. The thread is in one, or entering or leaving it, for much of the time. */
static void make_calls(void)
{
	const struct timespec moment = { .tv_nsec = 1 };
	const int64_t before = time_asleep();
	struct timespec soon;
	sem_t never;

	prctl(PR_SET_TIMERSLACK, 10 * CSL_US);
	sem_init(&never, 0, 0);
	failed_calls += !!ppoll(NULL, 0, &moment, NULL);
	failed_calls += !!nanosleep(&moment, NULL);
	soon = time_to_timespec(csl_now() + 10 * CSL_US);
	failed_calls += sem_clockwait(&never, CLOCK_MONOTONIC, &soon) && errno != ETIMEDOUT;
	errno = EDOM;
	for (int i = 0; i < 20; i++)
		work_a_little();
	changed_errnos += *(volatile int *)&errno != EDOM;
	sleeps_among_calls += time_asleep() != before;
}

TEST_F(turns, no_system_call_is_interrupted)
{
	loops_start(self->runtime, 1, work_a_little);
	loops_start(self->runtime, 3, make_calls);
	EXPECT_TRUE(EVENTUALLY(sleeps_among_calls >= 30));
	EXPECT_EQ(0, failed_calls);
	EXPECT_EQ(0, changed_errnos);
}

/* The C library signals every thread, and waits for each. */
TEST_F(turns, setuid_reaches_the_sleepers)
{
	loops_start(self->runtime, 4, work_a_little);
	for (int i = 0; i < 3; i++) {
		EXPECT_TRUE(loops_take_turns(4));
		EXPECT_EQ(0, setuid(getuid()));
	}
	EXPECT_TRUE(loops_advance());
}

TEST_F(turns, they_go_on_after_sigstop)
{
	const pid_t process = getpid();
	int status;

	loops_start(self->runtime, 4, work_a_little);
	EXPECT_TRUE(loops_take_turns(4));
	if (!MUST(fork())) {
		kill(process, SIGSTOP);
		stall_for(BLOCKS, 60 * CSL_MS); /* until every sleeper's own timer is due */
		_exit(kill(process, SIGCONT));
	}
	MUST(wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_TRUE(loops_take_turns(8));
	EXPECT_TRUE(loops_advance());
}

static void *check_seldom(void *unused)
{
	long err;

	while (!(err = csl_safepoint()))
		spin_for(2 * CSL_MS);
	return (void *)err;
}

TEST_F(turns, a_stop_waits_for_them_and_cancels_those_that_check)
{
	struct csl_task *checkers[3];

	for (size_t i = 0; i < ARRAY_SIZE(checkers); i++)
		MUST(csl_spawn_on(self->runtime, &checkers[i], check_seldom, NULL, NULL));
	loops_start(self->runtime, 3, work_a_little);
	EXPECT_TRUE(loops_take_turns(6));
	EXPECT_EQ(-ETIMEDOUT, csl_runtime_stop(self->runtime, csl_now() + 10 * CSL_MS));
	for (size_t i = 0; i < ARRAY_SIZE(checkers); i++)
		EXPECT_EQ(-ECANCELED, finish(checkers[i]));
	EXPECT_TRUE(loops_advance());
}

#ifdef __x86_64__

#define EACH_REGISTER ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n\t"
#define BELOW_THE_RED_ZONE "lea -4224(%%rsp), %%rdi\n\tmov $4096, %%ecx\n\tmov $0x5a, %%al\n\t"

static _Atomic int vector_sleeps, vector_faults;

/* With every register full, and a pattern where a signal's frame would go. */
static __attribute__((noinline)) void spin_with_vectors(void)
{
	uint8_t before[16 * 32], after[sizeof(before)];
	uint64_t spins = 1000000;
	bool stack_intact;

	for (size_t i = 0; i < sizeof(before); i++)
		before[i] = i * 7 + i / 32 + gettid();
	__asm__ __volatile__(BELOW_THE_RED_ZONE "rep stosb\n\t" EACH_REGISTER
						"vmovdqu \\n*32(%[before]), %%ymm\\n\n\t.endr\n"
						"1:\tdec %[spins]\n\tjnz 1b\n\t" EACH_REGISTER
						"vmovdqu %%ymm\\n, \\n*32(%[after])\n\t.endr\n\t"
						"vzeroupper\n\t" BELOW_THE_RED_ZONE "repe scasb"
			     : [spins] "+r"(spins), "=@ccz"(stack_intact)
			     : [before] "r"(before), [after] "r"(after)
			     : "rax", "rcx", "rdi", "memory", "xmm0", "xmm1", "xmm2", "xmm3",
			       "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
			       "xmm12", "xmm13", "xmm14", "xmm15");
	vector_faults += !stack_intact || memcmp(before, after, sizeof(before)) != 0;
}

static void *use_vectors(void *unused)
{
	while (vector_sleeps < 20) {
		const int64_t before = time_asleep();

		spin_with_vectors();
		vector_sleeps += time_asleep() != before;
	}
	return NULL;
}

TEST_F(turns, vector_registers_and_a_small_stack_are_left_alone)
{
	struct csl_task *tasks[3];

	if (!__builtin_cpu_supports("avx"))
		SKIP(return, "no AVX");
	loops_start(self->runtime, 1, work_a_little);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		MUST(csl_spawn_on(self->runtime, &tasks[i], use_vectors, NULL,
				  TASK_OPTS(.stack_size = CSL_STACK_MIN)));
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		finish(tasks[i]);
	EXPECT_EQ(0, vector_faults);
}

#endif

TEST_HARNESS_MAIN
