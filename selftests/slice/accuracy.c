// SPDX-License-Identifier: GPL-2.0
/* The module's slices follow the thread's CPU time, and its stalls reach an owner. */
/* Runs: icount:module */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "owned.h"

#define SLICES 100
#define TOLERANCE (CSL_MS / 20)
#define STALL (2 * CSL_MS)

static int64_t cpu_now(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static void spin(void)
{
	for (;;)
		;
}

/*
 * An ordinary rival may get the CPU only between slices, where the test reads its clock. This one
 * outranks the test, and its period is no multiple of a slice.
 */
static void barge_in(void)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return;
	for (;;) {
		const int64_t end = clock_now() + 600 * CSL_US;

		while (clock_now() < end)
			;
		usleep(1700);
	}
}

static pid_t rival_start(void (*run)(void))
{
	pid_t rival = fork();

	if (!rival) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		run();
		_exit(1);
	}
	return rival;
}

static void rival_stop(pid_t rival)
{
	kill(rival, SIGKILL);
	reap(rival);
}

/* Returns every reason that it saw. The clock is left alone, as reading it can cause a switch. */
static unsigned int spin_to_expiry(void)
{
	unsigned int reasons = 0;

	while (!(reasons & CSL_EXPIRED)) {
		if (csl_should_yield())
			reasons |= csl_slice_take_reasons();
	}
	return reasons;
}

TEST(slices_beside_a_rival_last_their_cpu_time)
{
	int64_t wall = clock_now();
	int accurate = 0, preempted = 0;
	pid_t spinner = rival_start(spin), barger = rival_start(barge_in);

	ASSERT_GT(spinner, 0);
	ASSERT_GT(barger, 0);
	ASSERT_EQ(0, attach(CSL_MS));
	for (int i = 0; i < SLICES; i++) {
		int64_t start = cpu_now();

		csl_slice_renew();
		preempted += !!(spin_to_expiry() & CSL_PREEMPTED);
		accurate += llabs(cpu_now() - start - CSL_MS) <= TOLERANCE;
	}
	wall = clock_now() - wall;
	rival_stop(spinner);
	rival_stop(barger);

	TH_LOG("%d of %d slices within 5%%, %d preempted", accurate, SLICES, preempted);
	EXPECT_GE(accurate, 95);
	EXPECT_GT(preempted, SLICES / 10);
	EXPECT_GT(wall, 3 * CSL_MS * SLICES / 2); /* the rivals really ran */
}

TEST(sleeping_uses_up_no_slice)
{
	int64_t start;

	ASSERT_EQ(0, attach(CSL_MS));
	start = cpu_now();
	csl_slice_renew();
	for (int i = 0; i < 5; i++) {
		burn(100 * CSL_US);
		nap(10 * CSL_MS);
		ASSERT_EQ(0, take()); /* or the expiry below would never come */
	}
	spin_to_expiry();
	EXPECT_LE(llabs(cpu_now() - start - CSL_MS), TOLERANCE);
}

TEST(an_alarm_is_on_time)
{
	int64_t deadline;

	ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	deadline = clock_now() + CSL_MS;
	ASSERT_EQ(0, csl_slice_alarm(deadline));
	EXPECT_EQ(CSL_READY, next_reasons());
	EXPECT_LE(clock_now() - deadline, TOLERANCE);
}

TEST(a_slice_after_an_endless_one_is_exact)
{
	struct owned owned;
	int64_t start;

	ASSERT_TRUE(owned_open(&owned, 0));
	slice_start(owned.slice, clock_now(), CSL_NEVER);
	burn(5 * CSL_MS);
	start = cpu_now();
	slice_start(owned.slice, clock_now(), CSL_MS);
	EXPECT_EQ(CSL_EXPIRED, owned_spin_for(&owned, PATIENCE));
	EXPECT_LE(llabs(cpu_now() - start - CSL_MS), TOLERANCE);
}

TEST(an_unanswered_flag_is_a_stall)
{
	struct slice_stall stall;
	struct pollfd stalls;
	struct owned owned;

	ASSERT_TRUE(owned_open(&owned, STALL));
	stalls = (struct pollfd){ .fd = slice_stall_fd(owned.slice), .events = POLLIN };
	EXPECT_EQ(0, poll(&stalls, 1, 0));
	slice_start(owned.slice, clock_now(), CSL_MS);
	burn(4 * STALL);

	EXPECT_EQ(1, poll(&stalls, 1, 0));
	ASSERT_TRUE(slice_last_stall(owned.slice, &stall));
	EXPECT_EQ(1, stall.count);
	EXPECT_FALSE(stall.off_cpu);
	EXPECT_GE(stall.cpu_ns, STALL);
	EXPECT_GE(stall.noticed - stall.since, STALL - TOLERANCE);
	EXPECT_NE(0, stall.address);
}

TEST(sleeping_is_a_stall_only_while_busy)
{
	struct slice_stall stall;
	struct owned owned;

	ASSERT_TRUE(owned_open(&owned, STALL));
	slice_start(owned.slice, clock_now(), CSL_MS);
	nap(4 * STALL);
	EXPECT_FALSE(slice_last_stall(owned.slice, &stall));

	slice_mark_busy(owned.slice, true);
	nap(4 * STALL);
	ASSERT_TRUE(slice_last_stall(owned.slice, &stall));
	EXPECT_TRUE(stall.off_cpu);
	EXPECT_FALSE(stall.runnable);
}

TEST_HARNESS_MAIN
