// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "rescue/report.h"
#include "rescue/reporter.h"
#include "rescue/stall.h"
#include "sched/gap.h"

/*
 * A task that shares its CPU with rivals may get a small part of it, and is still to blame once it
 * has computed for a good part of the threshold. The reporter tells throttled from preempted.
 */
static enum csl_stall_cause cause_of(const struct rescue_thread *thread, int64_t cpu, int64_t wall)
{
	const struct rescue_config *config = &thread->rescue->config;

	if (2 * cpu >= wall)
		return CSL_STALL_COMPUTING;
	if (thread->stall.asleep_ns > cpu)
		return CSL_STALL_BLOCKED;
	if (cpu >= max64(config->stall_ns / 4, config->rescue_ns))
		return CSL_STALL_COMPUTING;
	return thread->stall.asleep_ns ? CSL_STALL_BLOCKED : CSL_STALL_PREEMPTED;
}

/* Where the stop signal last found the thread in this stall, or 0. */
static uintptr_t last_stop(const struct rescue_thread *thread)
{
	const struct turn *turn = &thread->carrier.turn;

	if (load_relaxed(&turn->address_stamp) != load_relaxed(&thread->stall.stamp))
		return 0;
	return load_relaxed(&turn->address);
}

static const void *address_of(const struct rescue_thread *thread, enum csl_stall_cause cause)
{
	const struct stall *stall = &thread->stall;
	const uintptr_t running_at = stall->running_at ?: last_stop(thread);
	const uintptr_t best = cause == CSL_STALL_COMPUTING ? running_at : stall->stopped_at;

	return (const void *)(best ? best : running_at | stall->stopped_at);
}

/* The recorded stall as of @now, when the thread's CPU clock read @cpu_clock. */
static struct stall_report from_record(struct rescue_thread *thread, int64_t now, int64_t suspended,
				       int64_t cpu_clock)
{
	const struct stall *stall = &thread->stall;
	const int64_t wall = max64(now - stall->since - suspended, 0);
	/* The monitor may have read the two clocks far apart, and even after the end. */
	const int64_t cpu = min64(max64(cpu_clock - stall->cpu_before, 0), wall);
	const enum csl_stall_cause cause = cause_of(thread, cpu, wall);

	return (struct stall_report){
		.thread = thread,
		.since = stall->since,
		.stall = {
			.address = address_of(thread, cause),
			.cpu_ns = cpu,
			.wall_ns = wall,
			.cause = cause,
			.waiting = stall->backlog,
		},
	};
}

static void name_task(struct stall_report *report, const struct task_description *task)
{
	report->stall.task_id = task->info.id;
	report->stall.spawned_at = task->info.spawned_at;
	report->fn = task->fn;
	memcpy(report->name, task->name, sizeof(report->name));
}

static void submit(struct stall_report report)
{
	report.stall.size = sizeof(report.stall);
	report.stall.blamed = report.stall.cause != CSL_STALL_PREEMPTED;
	reporter_submit(&report);
}

static void end_without_gap(struct open_report *open)
{
	if (!open->stamp)
		return;
	open->stamp = 0;
	open->report.stall.ended = true;
	submit(open->report);
}

static void report_current(struct rescue_thread *thread, int64_t now)
{
	const struct carrier *carrier = &thread->carrier;
	struct stall_report report = from_record(thread, now, meter_suspended(&carrier->meter, now),
						 clock_read(rescue_thread_clock(thread)));
	struct worker *worker = load_relaxed(&carrier->last_worker);
	struct task_description task;

	/* What is the kernel's doing so far may yet be the task's, once it has had some CPU. */
	if (report.stall.cause == CSL_STALL_PREEMPTED)
		return;
	/* It has been poked, so it cannot switch without a new stamp: this is the task that stalls. */
	if (atomic_load(&carrier->inside) || !registry_describe_running(carrier, &task) ||
	    !stall_is_current(thread))
		return;
	stall_mark_reported(&thread->stall);
	report.stall.tid = carrier->tid;
	report.stall.worker = worker->index;
	report.stall.rescued = !carrier_holds_worker(carrier);
	if (!report.stall.rescued)
		report.stall.waiting = worker_backlog(worker, now);
	name_task(&report, &task);
	thread->open = (struct open_report){ load_relaxed(&thread->stall.stamp), report };
	submit(report);
}

int64_t report_progress(struct rescue_thread *thread, int64_t now)
{
	const int64_t threshold = thread->rescue->config.stall_ns;
	int64_t sample_at, report_at;

	if (threshold == CSL_NEVER || meter_is_excused(&thread->carrier.meter))
		return CSL_NEVER;
	sample_at = stall_sample(thread, now);
	report_at = max64(thread->stall.since + meter_suspended(&thread->carrier.meter, now) +
				  threshold,
			  load_relaxed(&thread->stall.report_at));
	if (now < report_at)
		return proxy_is_asleep(&thread->carrier.turn.proxy) ? sample_at :
								      min64(sample_at, report_at);
	/* The module's sample is older, and may have fallen in the stop signal's handler. */
	stall_locate(&thread->stall, last_stop(thread) ?: thread->stall.running_at, false);
	report_current(thread, now);
	return sample_at;
}

/*
 * The monitor saw little or nothing of a long gap, so it had no CPU either. If the thread had, its
 * task was merely never asked to tick, and there is nothing to report.
 */
static bool blame_kernel(const struct gap *gap, struct stall_report *report)
{
	report->since = gap->stamp;
	report->stall.cause = CSL_STALL_PREEMPTED;
	report->stall.wall_ns = gap->end - gap->stamp - gap->suspended;
	report->stall.cpu_ns = gap->cpu_ns;
	return 4 * report->stall.cpu_ns < report->stall.wall_ns;
}

static bool describe_gap(const struct gap *gap, struct stall_report *report)
{
	struct rescue_thread *thread = rescue_thread_of(gap->carrier);

	*report = (struct stall_report){ .thread = thread };
	if (load_relaxed(&thread->stall.stamp) != gap->stamp)
		return blame_kernel(gap, report);
	*report = from_record(thread, gap->end, gap->suspended, gap->cpu_clock);
	if (thread->open.stamp || report->stall.wall_ns >= thread->rescue->config.stall_ns)
		return true;
	return report->stall.cause != CSL_STALL_BLOCKED && blame_kernel(gap, report);
}

static void report_gap(const struct gap *gap)
{
	struct open_report *open = &rescue_thread_of(gap->carrier)->open;
	struct stall_report report;

	if (open->stamp != gap->stamp || open->report.stall.task_id != gap->task.info.id)
		end_without_gap(open);
	if (!describe_gap(gap, &report))
		return;
	open->stamp = 0;
	report.stall.ended = true;
	report.stall.tid = gap->tid;
	report.stall.worker = gap->worker;
	report.stall.rescued = gap->taken_over;
	if (!gap->taken_over)
		report.stall.waiting = gap->backlog;
	name_task(&report, &gap->task);
	submit(report);
}

void report_gaps(struct rescue *rescue)
{
	for (struct mail *mail = gap_log_take(&rescue->scheduler->gaps), *next; mail; mail = next) {
		struct gap *gap = container_of(mail, struct gap, mail);

		next = mail->next;
		report_gap(gap);
		free(gap);
	}
}

void report_end(struct rescue_thread *thread)
{
	if (!thread->open.stamp || stall_is_current(thread))
		return;
	report_gaps(thread->rescue); /* a gap is logged before the stamp changes */
	end_without_gap(&thread->open);
}
