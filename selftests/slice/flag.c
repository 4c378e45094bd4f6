// SPDX-License-Identifier: GPL-2.0
/* The flag, the watch and the alarm: every source gives the same answers. */
/* Runs: host:uring host:thread host:nouring guest:module guest:uring */
#include <sys/socket.h>

#include "common.h"
#include "slice/source.h"

TEST(a_thread_that_is_not_attached_has_no_flag)
{
	csl_slice_renew();
	csl_slice_detach();
	EXPECT_FALSE(csl_should_yield());
	EXPECT_EQ(0, csl_slice_take_reasons());
	EXPECT_EQ(CSL_SOURCE_AUTO, csl_slice_source());
	EXPECT_EQ(-EINVAL, csl_slice_watch(0));
	EXPECT_EQ(-EINVAL, csl_slice_alarm(1));
	EXPECT_HAS(csl_last_error(), "not attached");
}

TEST(the_environment_picks_the_source)
{
	const char *named = getenv("CPUSLICE_SOURCE");

	ASSERT_EQ(0, csl_slice_attach(NULL));
	if (named)
		EXPECT_STREQ(named, csl_source_name(csl_slice_source()));
	if (getenv("CPUSLICE_URING"))
		EXPECT_NE(CSL_SOURCE_URING, csl_slice_source());
	EXPECT_EQ(CSL_EXPIRED, next_reasons());
}

TEST(a_slice_expires_once_and_never_early)
{
	int64_t start = csl_now();

	ASSERT_EQ(0, attach(2 * CSL_MS));
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(CSL_EXPIRED, next_reasons());
		/* The module's clock is the scheduler's, which NTP does not steer. */
		EXPECT_GE(csl_now() - start, 1980 * CSL_US);
		EXPECT_EQ(0, spin_for(QUIET));
		start = csl_now();
		csl_slice_renew();
	}
}

TEST(the_flag_stays_up_until_it_is_lowered)
{
	int fd = eventfd(1, 0);

	ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	ASSERT_EQ(0, csl_slice_watch(fd));
	for (int i = 0; i < 100; i++)
		ASSERT_TRUE(csl_should_yield());
	csl_slice_renew();
	EXPECT_EQ(0, spin_for(QUIET));
}

TEST(renewing_in_time_puts_off_the_expiry)
{
	ASSERT_EQ(0, attach(10 * CSL_MS));
	for (int i = 0; i < 50; i++) {
		int64_t start = csl_now();
		unsigned int reasons;

		csl_slice_renew();
		reasons = spin_for(CSL_MS);
		ASSERT_TRUE(!reasons || csl_now() - start >= 9900 * CSL_US);
	}
	csl_slice_renew();
	EXPECT_EQ(CSL_EXPIRED, next_reasons());
}

TEST(taking_the_reasons_does_not_restart_the_slice)
{
	int64_t end = csl_now() + PATIENCE;
	unsigned int reasons = 0;
	int fd = eventfd(0, 0);

	ASSERT_EQ(0, attach(50 * CSL_MS));
	ASSERT_EQ(0, csl_slice_watch(fd));
	while (!(reasons & CSL_EXPIRED) && csl_now() < end) {
		eventfd_write(fd, 1);
		reasons = next_reasons();
	}
	EXPECT_TRUE(reasons & CSL_EXPIRED);
}

FIXTURE(watch)
{
	int near, far;
};

FIXTURE_SETUP(watch)
{
	int pair[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
	self->near = pair[0];
	self->far = pair[1];
	ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	ASSERT_EQ(0, csl_slice_watch(self->near));
}

FIXTURE_TEARDOWN(watch)
{
	csl_slice_detach();
}

static bool poke(int fd)
{
	return write(fd, "x", 1) == 1;
}

TEST_F(watch, each_arrival_raises_the_flag)
{
	char byte;

	EXPECT_EQ(0, spin_for(QUIET));
	for (int i = 0; i < 100; i++) {
		ASSERT_TRUE(poke(self->far));
		ASSERT_EQ(CSL_READY, next_reasons());
		ASSERT_EQ(1, read(self->near, &byte, 1));
		if (i % 2)
			csl_slice_renew();
	}
}

TEST_F(watch, unread_data_raises_it_once_and_more_data_again)
{
	for (int i = 0; i < 3; i++) {
		ASSERT_TRUE(poke(self->far));
		ASSERT_EQ(CSL_READY, next_reasons());
		EXPECT_EQ(0, spin_for(QUIET));
	}
}

TEST_F(watch, one_at_a_time)
{
	EXPECT_EQ(-EBUSY, csl_slice_watch(self->far));
	EXPECT_EQ(0, csl_slice_watch(-1));
	EXPECT_EQ(0, csl_slice_watch(-1));
	ASSERT_EQ(0, csl_slice_watch(self->far));
	ASSERT_TRUE(poke(self->far));
	EXPECT_EQ(0, spin_for(QUIET));
	ASSERT_TRUE(poke(self->near));
	EXPECT_EQ(CSL_READY, next_reasons());
}

TEST_F(watch, bad_descriptors_are_refused)
{
	int file = open("/proc/self/exe", O_RDONLY), closed = dup(file), fds;

	close(closed);
	ASSERT_EQ(0, csl_slice_watch(-1));
	fds = count_fds();
	EXPECT_EQ(-EBADF, csl_slice_watch(closed));
	EXPECT_EQ(-EBADF, csl_slice_watch(-2));
	EXPECT_EQ(-EPERM, csl_slice_watch(file));
	EXPECT_HAS(csl_last_error(), "regular file");
	EXPECT_EQ(fds, count_fds());
	EXPECT_EQ(0, csl_slice_watch(self->near));
}

TEST_F(watch, a_watched_socket_really_closes)
{
	char byte;

	ASSERT_EQ(0, close(self->near));
	EXPECT_EQ(0, read(self->far, &byte, 1));
	EXPECT_EQ(0, csl_slice_watch(-1));
}

TEST_F(watch, it_stops_though_only_a_duplicate_is_left)
{
	ASSERT_GE(dup(self->near), 0);
	ASSERT_EQ(0, csl_slice_alarm(csl_now() + CSL_SLICE_MAX));
	ASSERT_EQ(0, close(self->near));
	ASSERT_EQ(0, csl_slice_watch(-1));
	ASSERT_TRUE(poke(self->far));
	EXPECT_EQ(0, spin_for(QUIET));
}

/* The library takes the reasons before it changes the watch, but an event can fall in between. */
TEST_F(watch, a_source_lets_go_of_an_epoll_whose_event_is_pending)
{
	ASSERT_TRUE(poke(self->far));
	slice_lock();
	EXPECT_EQ(0, slice_current->source->watch(slice_current, -1));
	slice_unlock();
	spin_for(QUIET);
	ASSERT_TRUE(poke(self->far));
	if (csl_slice_source() == CSL_SOURCE_URING)
		EXPECT_FALSE(slice_is_up(slice_current));
	EXPECT_EQ(0, spin_for(QUIET));
}

TEST_F(watch, a_host_loops_epoll)
{
	int event_fd, epoll_fd = epoll_with_eventfd(&event_fd);

	ASSERT_EQ(0, csl_slice_watch(-1));
	ASSERT_EQ(0, csl_slice_watch(epoll_fd));
	for (int i = 0; i < 20; i++) {
		csl_slice_renew();
		ASSERT_EQ(0, eventfd_write(event_fd, 1));
		ASSERT_EQ(CSL_READY, next_reasons());
		ASSERT_EQ(1, poll_now(epoll_fd));
	}
}

TEST_F(watch, an_alarm_outlasts_it_and_is_not_repeated)
{
	int64_t deadline = csl_now() + QUIET;

	ASSERT_EQ(0, csl_slice_alarm(deadline));
	ASSERT_EQ(0, csl_slice_watch(-1));
	EXPECT_EQ(CSL_READY, next_reasons());
	EXPECT_GE(csl_now(), deadline);
	spin_for(QUIET); /* after a long delay, both epolls may have reported it */
	ASSERT_EQ(0, csl_slice_watch(self->near));
	EXPECT_EQ(0, spin_for(QUIET));
}

TEST(changing_the_watch_keeps_an_expiry)
{
	int fd = eventfd(0, 0);

	ASSERT_EQ(0, attach(CSL_MS));
	burn(QUIET);
	ASSERT_EQ(0, csl_slice_watch(fd));
	ASSERT_EQ(0, csl_slice_watch(-1));
	EXPECT_EQ(CSL_EXPIRED, next_reasons());
}

TEST(an_alarm_fires_once_at_its_deadline)
{
	ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	for (int i = 0; i < 3; i++) {
		int64_t deadline = csl_now() + 2 * CSL_MS;

		ASSERT_EQ(0, csl_slice_alarm(deadline));
		ASSERT_EQ(CSL_READY, next_reasons());
		EXPECT_GE(csl_now(), deadline);
		EXPECT_EQ(0, spin_for(QUIET));
	}
}

TEST(an_alarm_outlasts_a_renewal_and_counts_sleep)
{
	int64_t deadline;

	ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	do {
		deadline = csl_now() + QUIET;
		ASSERT_EQ(0, csl_slice_alarm(deadline));
		csl_slice_renew();
	} while (csl_now() >= deadline);
	nap(QUIET);
	EXPECT_EQ(CSL_READY, next_reasons());
}

TEST(an_alarm_is_replaced_or_stopped)
{
	const int64_t later[] = { CSL_NEVER, CSL_NEVER - 1, csl_now() + CSL_SLICE_MAX };

	ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	for (size_t i = 0; i < ARRAY_SIZE(later); i++) {
		int64_t deadline = csl_now() + QUIET / 2;
		bool replaced_early;

		ASSERT_EQ(0, csl_slice_alarm(deadline));
		ASSERT_EQ(0, csl_slice_alarm(later[i]));
		replaced_early = csl_now() < deadline;
		EXPECT_TRUE(!spin_for(QUIET) || !replaced_early);
		/* One that did fire may be with a helper that has yet to get a CPU. */
		csl_slice_detach();
		ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	}
	ASSERT_EQ(0, csl_slice_alarm(csl_now() + CSL_MS));
	EXPECT_EQ(CSL_READY, next_reasons());
}

TEST(an_alarm_in_the_past_is_due_at_once)
{
	const int64_t past[] = { csl_now(), 0, -1, INT64_MIN };

	ASSERT_EQ(0, attach(CSL_SLICE_MAX));
	for (size_t i = 0; i < ARRAY_SIZE(past); i++) {
		ASSERT_EQ(0, csl_slice_alarm(past[i]));
		EXPECT_TRUE(csl_should_yield());
		EXPECT_EQ(CSL_READY, take());
		EXPECT_EQ(0, take());
	}
}

TEST(a_sleeping_thread_is_not_interrupted)
{
	struct epoll_event event;
	int epoll_fd = epoll_create1(0);

	ASSERT_EQ(0, attach(CSL_MS));
	ASSERT_EQ(0, csl_slice_alarm(csl_now() + 2 * CSL_MS));
	EXPECT_EQ(0, epoll_wait(epoll_fd, &event, 1, QUIET / CSL_MS));
	EXPECT_NE(0, next_reasons());
}

TEST_HARNESS_MAIN
