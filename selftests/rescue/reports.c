// SPDX-License-Identifier: GPL-2.0
/* Runs: host:uring host:thread guest:module */
/* Whom a report names, and how reports are delivered. timing.c has their times and addresses. */
#include "reports.h"
#include "runtime/runtime.h"

extern const char spawner_start[] __asm__("__start_spawner");
extern const char spawner_stop[] __asm__("__stop_spawner");

static __attribute__((noinline, section("spawner"))) void spawn_culprit(struct culprit *culprit)
{
	MUST(csl_spawn(&culprit->task, culprit_main, culprit, TASK_OPTS(.name = "culprit")));
}

static int find_culprit(const struct csl_task_info *task, void *id)
{
	*(uint64_t *)id = task->id;
	return !strcmp(task->name, "culprit");
}

/* The culprit stays until it is named, as an endless loop would. Gives the report of its end. */
static const struct csl_stall *name_culprit(struct __test_metadata *_metadata, enum vice vice)
{
	/* Valgrind gets no stop signal, which is what finds a loop without the module. */
	const bool gets_stopped = vice == SPINS && !(sanitizers & SANITIZER_MEMCHECK);
	const struct csl_stall *first, *last;
	struct culprit culprit;
	uint64_t id;

	culprit_init(&culprit, vice);
	spawn_culprit(&culprit);
	first = await_report("culprit", true, false);
	EXPECT_EQ(1, csl_stats_tasks(csl_runtime_current(), find_culprit, &id));
	/* That signal waits for a kernel tick, which a thread with a part of a CPU may keep missing. */
	if (gets_stopped)
		EXPECT_TRUE(EVENTUALLY(load_relaxed(&culprit.task->carrier)->turn.address));
	culprit_finish(&culprit);
	last = await_report("culprit", true, true);

	EXPECT_EQ(sizeof(*first), first->size);
	EXPECT_EQ(id, first->task_id);
	EXPECT_EQ(id, last->task_id);
	EXPECT_EQ(culprit.tid, last->tid);
	EXPECT_EQ(0, last->worker);
	EXPECT_TRUE(lies_in(last->spawned_at, spawner_start, spawner_stop));
	EXPECT_TRUE(last->rescued);
	EXPECT_LE(50 * CSL_MS, first->wall_ns);
	EXPECT_LT(first->wall_ns, last->wall_ns);
	EXPECT_EQ(on_module() || gets_stopped, !!last->address);
	return last;
}

TASK_TEST(computing, .workers = 1, .on_stall = log_stall)
{
	EXPECT_EQ(CSL_STALL_COMPUTING, name_culprit(_metadata, SPINS)->cause);
}

TASK_TEST(blocked, .workers = 1, .on_stall = log_stall)
{
	EXPECT_EQ(CSL_STALL_BLOCKED, name_culprit(_metadata, BLOCKS)->cause);
}

/* The worker's thread takes it back from a spare that has not stalled yet, and then it does. */
TASK_TEST(a_thread_that_lost_its_worker_early_is_still_watched, .workers = 1,
	  .rescue_ns = 100 * CSL_MS, .on_stall = log_stall)
{
	struct culprit first;

	culprit_start(&first, BLOCKS, CSL_TASK_PINNED);
	EXPECT_TRUE(EVENTUALLY(first.tid));
	culprit_release(&first);
	while (!logged("main", true, false))
		;
	EXPECT_TRUE(logged("main", true, false)->rescued);
	finish(first.task);
}

static struct culprit slow_callback;

static void block_in_callback(const struct csl_stall *stall, void *unused)
{
	if (!slow_callback.tid)
		culprit_main(&slow_callback);
}

TEST(a_stuck_callback_holds_up_only_the_stop)
{
	struct csl_runtime *runtime;
	struct culprit culprits[2];
	struct probe probe;

	culprit_init(&slow_callback, BLOCKS);
	MUST(csl_runtime_start(&runtime,
			       RUNTIME_OPTS(.workers = 1, .on_stall = block_in_callback)));
	probe_start(&probe, runtime);
	for (size_t i = 0; i < ARRAY_SIZE(culprits); i++) {
		culprit_init(&culprits[i], BLOCKS);
		MUST(csl_spawn_on(runtime, &culprits[i].task, culprit_main, &culprits[i], NULL));
		EXPECT_TRUE(EVENTUALLY(culprits[i].tid && slow_callback.tid));
		EXPECT_TRUE(probe_answers(&probe));
		culprit_finish(&culprits[i]);
	}
	probe_stop(&probe);
	EXPECT_EQ(-ETIMEDOUT, csl_runtime_stop(runtime, csl_now() + 20 * CSL_MS));
	culprit_release(&slow_callback);
	EXPECT_EQ(0, csl_runtime_stop(runtime, PATIENCE));
}

static void *stall_briefly(void *unused)
{
	stall_for(BLOCKS, 30 * CSL_MS);
	return NULL;
}

static int backlog, readings;

static void count_readings(const struct csl_stall *stall, void *runtime)
{
	const struct reporter *reporter = &(*(struct csl_runtime **)runtime)->rescue.reporter;
	static int64_t read_at;

	block_in_callback(stall, NULL);
	readings += reporter->read_at != read_at;
	read_at = reporter->read_at;
	backlog++;
}

/* Or a storm of stalls would be reported more slowly than it happens. */
TEST(a_backlog_shares_one_reading_of_the_cgroup)
{
	struct csl_runtime *runtime;

	culprit_init(&slow_callback, BLOCKS);
	MUST(csl_runtime_start(&runtime,
			       RUNTIME_OPTS(.workers = 1, .stall_ns = 10 * CSL_MS,
					    .on_stall = count_readings, .on_stall_arg = &runtime)));
	while (runtime->rescue.reporter.queued < 16) {
		struct csl_task *task;

		MUST(csl_spawn_on(runtime, &task, stall_briefly, NULL, NULL));
		finish(task);
	}
	culprit_release(&slow_callback);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	EXPECT_LE(16, backlog);
	EXPECT_LE(1, readings);
	EXPECT_GT(backlog / 2, readings);
}

static _Atomic int stop_result;

static void stop_in_callback(const struct csl_stall *stall, void *runtime)
{
	stop_result = csl_runtime_stop(*(struct csl_runtime **)runtime, CSL_NEVER);
}

TEST(a_callback_cannot_stop_its_runtime)
{
	struct csl_runtime *runtime;
	struct culprit culprit;

	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1, .on_stall = stop_in_callback,
						      .on_stall_arg = &runtime)));
	culprit_init(&culprit, BLOCKS);
	MUST(csl_spawn_on(runtime, &culprit.task, culprit_main, &culprit, NULL));
	EXPECT_TRUE(EVENTUALLY(stop_result));
	EXPECT_EQ(-EDEADLK, stop_result);
	culprit_finish(&culprit);
	EXPECT_EQ(0, csl_runtime_stop(runtime, PATIENCE));
}

static void *stick_until_printed(void *unused)
{
	const int before = count_in_output(", in task ");

	while (count_in_output(", in task ") == before)
		stall_for(BLOCKS, 10 * CSL_MS);
	return NULL;
}

TEST(the_default_line_keeps_a_name_as_text)
{
	static const char name[] = "a\"b\\c\nd\033[2J%s%n\xff\xc2\x9b\xe2\x80\xae\r\xc3\xa9";
	struct csl_runtime *runtime;

	divert_stderr();
	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1)));
	run_named(runtime, name, stick_until_printed);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	restore_stderr();

	EXPECT_LE(1, count_in_output(" \"a\\\"b\\\\c\\nd\\x1b[2J%s%n\\xff\\xc2\\x9b\\xe2\\x80\\xae"
				     "\\x0d\xc3\xa9\" spawned at reports+0x"));
	EXPECT_EQ(count_in_output("\n"), count_in_output("cpuslice: worker 0 (thread "));
	TH_LOG("%s", output);
}

TEST(the_default_line_is_rate_limited)
{
	const int64_t begin = csl_now();
	struct csl_runtime *runtime;

	divert_stderr();
	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1, .stall_ns = 10 * CSL_MS)));
	while (count_in_output(", in task ") < 2)
		run_named(runtime, "brief", stall_briefly);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	restore_stderr();

	EXPECT_GE(1 + (csl_now() - begin) / CSL_SEC, count_in_output(", in task "));
	EXPECT_GE(1 + (csl_now() - begin) / CSL_SEC, count_in_output(", not the fault of task "));
	EXPECT_LE(1, count_in_output(" more not shown\n"));
}

/* They stall together, so the rate limit holds back all but one, and none ends until it is named. */
TEST(every_endless_stall_gets_its_line)
{
	static const char *const names[] = { "alpha", "beta", "gamma" };
	struct culprit culprits[ARRAY_SIZE(names)];
	struct csl_runtime *runtime;
	bool all_named;
	int lines;

	divert_stderr();
	MUST(csl_runtime_start(&runtime, RUNTIME_OPTS(.workers = 1)));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		culprit_init(&culprits[i], BLOCKS);
		MUST(csl_spawn_on(runtime, &culprits[i].task, culprit_main, &culprits[i],
				  TASK_OPTS(.name = names[i])));
	}
	all_named = EVENTUALLY(count_in_output("alpha") && count_in_output("beta") &&
			       count_in_output("gamma"));
	lines = count_in_output("has been stalled");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		culprit_finish(&culprits[i]);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	restore_stderr();

	EXPECT_TRUE(all_named);
	EXPECT_EQ(3, lines);
}

TEST(reports_can_be_turned_off)
{
	struct csl_runtime *runtime;

	divert_stderr();
	MUST(csl_runtime_start(
		&runtime, RUNTIME_OPTS(.workers = 1, .flags = QUIET, .stall_ns = 10 * CSL_MS)));
	run_named(runtime, "brief", stall_briefly);
	MUST(csl_runtime_stop(runtime, PATIENCE));
	restore_stderr();
	EXPECT_EQ(0, count_in_output("\n"));
}

TEST(senseless_thresholds_are_refused)
{
	struct csl_runtime *runtime;

	EXPECT_EQ(-EINVAL, csl_runtime_start(&runtime, RUNTIME_OPTS(.rescue_ns = 4)));
	EXPECT_NE(NULL, strstr(csl_last_error(), "rescue_ns"));
	EXPECT_EQ(-EINVAL, csl_runtime_start(&runtime, RUNTIME_OPTS(.stall_ns = CSL_MS)));
	EXPECT_NE(NULL, strstr(csl_last_error(), "stall_ns"));
}

TEST_HARNESS_MAIN
