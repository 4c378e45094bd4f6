// SPDX-License-Identifier: GPL-2.0
/* Runs: host */
/* Limits that no other test comes near. */
#include <fcntl.h>
#include <sys/mman.h>

#include "rescue/reporter.h"
#include "runtime/runtime.h"
#include "tasks.h"

static uint32_t key;
static int destructions;

static void set_again(void *value)
{
	destructions++;
	MUST(csl_local_set(key, value));
}

static void *set_once(void *value)
{
	MUST(csl_local_set(key, value));
	return NULL;
}

TASK_TEST(a_destructor_that_sets_its_value_again_runs_four_times, .workers = 1)
{
	MUST(csl_key_create(&key, set_again));
	finish(start(set_once, &key));
	EXPECT_EQ(4, destructions);
}

TASK_TEST(a_write_of_over_2_gib_is_short, .workers = 1)
{
	const size_t size = 3UL << 30, page = sysconf(_SC_PAGESIZE);
	const int fd = (int)MUST(open("/dev/null", O_WRONLY));
	void *zeros = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(zeros == MAP_FAILED ? -errno : 0);
	EXPECT_EQ((ssize_t)((2UL << 30) - page), csl_write(fd, zeros, size, PATIENCE));
	munmap(zeros, size);
	csl_close(fd);
}

static atomic_bool may_return;
static _Atomic int delivered;

static void hold_up_reports(const struct csl_stall *stall, void *unused)
{
	MUST(EVENTUALLY(may_return) - 1);
	delivered++;
}

TEST(reports_past_4096_are_dropped_and_counted)
{
	struct stall_report report = { .stall.ended = true };
	struct csl_runtime *runtime;

	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1, .on_stall = hold_up_reports)));
	report.thread = runtime->rescue.roster.threads;
	for (int i = 0; i < 4096 + 10; i++)
		reporter_submit(&report);
	EXPECT_EQ(10U, atomic_load(&runtime->rescue.reporter.dropped));
	may_return = true;
	MUST(csl_runtime_stop(runtime, PATIENCE));
	EXPECT_EQ(4096, atomic_load(&delivered));
}

#define CXX_RUNTIME(number)                       \
	static void *cxx_runtime##number(void)    \
	{                                         \
		static __thread void *globals[2]; \
                                                  \
		return globals;                   \
	}

CXX_RUNTIME(1)
CXX_RUNTIME(2)
CXX_RUNTIME(3)
CXX_RUNTIME(4)
CXX_RUNTIME(5)
CXX_RUNTIME(6)
CXX_RUNTIME(7)
CXX_RUNTIME(8)
CXX_RUNTIME(9)

TEST(a_ninth_cxx_runtime_is_refused)
{
	void *(*const known[])(void) = { cxx_runtime1, cxx_runtime2, cxx_runtime3, cxx_runtime4,
					 cxx_runtime5, cxx_runtime6, cxx_runtime7, cxx_runtime8 };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		EXPECT_EQ(0, csl_cxx_register(known[i]));
	EXPECT_EQ(-ENOSPC, csl_cxx_register(cxx_runtime9));
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		EXPECT_EQ(0, csl_cxx_register(known[i]));
}

TEST(a_class_takes_at_most_44_kib_on_a_worker)
{
	EXPECT_GE(44 * 1024, sizeof(struct lane));
}

TEST_HARNESS_MAIN
