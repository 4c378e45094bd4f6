// SPDX-License-Identifier: GPL-2.0
/* Runs: never */
/*
 * A program for the tools to look at: subject WAY [TEXT]. It prints "ready", and ends after a minute.
 * The tests find lines by their "planted:" comments.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/window_format.h"
#include "tasks.h"

static const char *text;
static struct csl_mutex *mutex;

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static void spawn_named(csl_fn fn, void *arg, const char *name, struct csl_class *cls)
{
	MUST(csl_spawn(NULL, fn, arg, TASK_OPTS(.name = name, .cls = cls)));
}

static struct csl_class *make_class(const char *name)
{
	struct csl_class *cls;

	MUST(csl_class_create(csl_runtime_current(), &cls,
			      &(struct csl_class_opts){ .name = name, .weight = 300 }));
	return cls;
}

/* It reads the clock itself, so that it is the program's innermost frame wherever a sample falls. */
static __attribute__((noinline)) void compute(int64_t length)
{
	for (int64_t end = 0;;) {
		struct timespec time;
		int64_t now;

		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
		now = time.tv_sec * CSL_SEC + time.tv_nsec;
		end = end ?: now + length;
		if (now >= end)
			return;
		for (int i = 0; i < 10000; i++)
			__asm__ __volatile__(".rept 100\n\tnop\n\t.endr");
	}
}

static __attribute__((noinline)) void *compute_often(void *unused)
{
	while (!nap(20 * CSL_MS))
		compute(60 * CSL_MS); /* planted: compute */
	return NULL;
}

#ifdef __x86_64__
/* Each counts down, at a place where a sample falls only now and then in real code. */
void spin_in_plt(uint64_t count);
void spin_in_epilogue(uint64_t count);

/* The escape is the linker's rule for a PLT: the CFA is rsp + 8 + ((rip & 15) >= 11) * 8. */
__asm__(".pushsection .text\n"
	".p2align 4\n"
	"spin_in_plt:\n"
	"	.cfi_startproc\n"
	"	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22\n"
	"1:	dec %rdi\n"
	"	jnz 1b\n"
	"	ret\n"
	"	.cfi_endproc\n"
	/* Its frame is found by rbx, as that of the dynamic linker's resolver is. */
	"spin_in_epilogue:\n"
	"	.cfi_startproc\n"
	"	push %rbx\n"
	"	.cfi_def_cfa_offset 16\n"
	"	.cfi_offset %rbx, -16\n"
	"	mov %rsp, %rbx\n"
	"	.cfi_def_cfa_register %rbx\n"
	"	and $-64, %rsp\n"
	"	call pop_and_spin\n"
	"	mov %rbx, %rsp\n"
	"	pop %rbx\n"
	"	.cfi_def_cfa %rsp, 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"pop_and_spin:\n"
	"	.cfi_startproc\n"
	"	push %rbp\n"
	"	push %rbx\n"
	"	.cfi_def_cfa_offset 24\n"
	"	.cfi_offset %rbp, -16\n"
	"	.cfi_offset %rbx, -24\n"
	"	pop %rbx\n"
	"	pop %rbp\n"
	"	.cfi_def_cfa_offset 8\n"
	"1:	dec %rdi\n"
	"	jnz 1b\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".popsection");

/* To ask for the frame's address makes it keep a frame pointer. */
static __attribute__((noinline)) void spin(void (*where)(uint64_t count))
{
	where(1000000000); /* planted: where */
	__asm__ __volatile__("" : : "r"(__builtin_frame_address(0)));
}

static __attribute__((noinline)) void *spin_often(void *way)
{
	while (!nap(20 * CSL_MS))
		spin(strcmp(way, "plt") ? spin_in_epilogue : spin_in_plt); /* planted: spin */
	return NULL;
}
#endif

static __attribute__((noinline)) void *block_often(void *length)
{
	while (!nap(20 * CSL_MS))
		usleep((uintptr_t)length); /* planted: block */
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void *block_deep_down(void *depth)
{
	depth = depth ? block_deep_down((void *)((uintptr_t)depth - 1)) :
			block_often((void *)2000000);
	__asm__ __volatile__("" : "+r"(depth)); /* so that it is no tail call */
	return depth;
}

static void *tick_often(void *unused)
{
	while (!nap(CSL_MS))
		;
	return NULL;
}

static void *be_brief(void *unused)
{
	compute(100 * CSL_US);
	return NULL;
}

static void *spawn_often(void *unused)
{
	while (!nap(2 * CSL_MS))
		spawn_named(be_brief, NULL, "brief", NULL);
	return NULL;
}

static void be_busy(void)
{
	static struct hog hogs[2];

	spawn_named(hog_main, &hogs[0], text, make_class(text));
	spawn_named(hog_main, &hogs[1], NULL, NULL);
	spawn_named(spawn_often, NULL, "spawner", NULL);
}

/* The longer stalls hold nobody up, for they have the worker to themselves. */
static __attribute__((noinline)) void *stall_in_two_places(void *unused)
{
	while (!nap(20 * CSL_MS)) {
		usleep(150000);
		nap(CSL_MS);
		for (int i = 0; i < 10; i++)
			spawn_named(return_arg, NULL, NULL, NULL);
		compute(50 * CSL_MS); /* planted: costly */
	}
	return NULL;
}

static void *hold_the_lock(void *unused)
{
	MUST(csl_mutex_lock(mutex, CSL_NEVER));
	nap(30 * CSL_MS);
	csl_mutex_unlock(mutex);
	compute(20 * CSL_MS);
	return NULL;
}

/* It sleeps, waits for a lock, is queued behind its holder, and saves the flight recorder in the file TEXT. */
static void be_slow(void)
{
	const int fd = MUST(open(text, O_WRONLY | O_CREAT | O_TRUNC, 0600));
	struct csl_class *batch = make_class("batch");

	MUST(csl_recorder_start(csl_runtime_current()));
	MUST(csl_mutex_create(&mutex));
	nap(CSL_MS);
	csl_set_name("a request whose name is too long for one event");
	spawn_named(hold_the_lock, NULL, NULL, batch);
	csl_class_release(batch);
	nap(10 * CSL_MS);
	MUST(csl_mutex_lock(mutex, CSL_NEVER));
	csl_mutex_unlock(mutex);
	csl_mutex_destroy(mutex);
	MUST(csl_recorder_save(csl_runtime_current(), fd));
}

static void *yield_often(void *unused)
{
	while (!csl_yield())
		;
	return NULL;
}

static void *subject_main(void *way)
{
	if (!strcmp(way, "slow")) {
		be_slow();
		return NULL;
	}
	if (!strcmp(way, "busy"))
		be_busy();
	if (!strcmp(way, "compute") || !strcmp(way, "unaided"))
		spawn_named(compute_often, NULL, text, make_class("tenant"));
	if (!strcmp(way, "compute"))
		spawn_named(tick_often, NULL, "ticker", NULL);
	if (!strcmp(way, "block") || !strcmp(way, "dropped"))
		spawn_named(block_often, (void *)2000000, NULL, NULL);
	if (!strcmp(way, "deep"))
		spawn_named(block_deep_down, (void *)100, NULL, NULL);
#ifdef __x86_64__
	if (!strcmp(way, "plt") || !strcmp(way, "epilogue"))
		spawn_named(spin_often, way, NULL, NULL);
#endif
	if (!strcmp(way, "places"))
		spawn_named(stall_in_two_places, NULL, NULL, NULL);
	for (int i = 0; !strcmp(way, "flood") && i < 2; i++)
		spawn_named(yield_often, NULL, NULL, NULL);
	if (!strcmp(way, "dropped"))
		MUST(setuid(65534));
	say_ready();
	nap(60 * CSL_SEC);
	return NULL;
}

/* A window with no runtime behind it. */
static void pretend(uint32_t version)
{
	const struct window_header header = { WINDOW_MAGIC, version, .release = "9.\033[2J" };
	const int fd = MUST(memfd_create(WINDOW_FILE, MFD_ALLOW_SEALING));

	MUST(write(fd, &header, sizeof(header)));
	MUST(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	say_ready();
	sleep(60);
}

int main(int argc, char **argv)
{
	struct csl_runtime_opts opts = { .size = sizeof(opts),
					 .workers = 1,
					 .flags = CSL_RUNTIME_NO_STALL_REPORTS };

	text = argc > 2 ? argv[2] : "culprit";
	if (!strcmp(argv[1], "future") || !strcmp(argv[1], "damaged")) {
		pretend(strcmp(argv[1], "future") ? WINDOW_VERSION : WINDOW_VERSION + 1);
		return 0;
	}
	if (!strcmp(argv[1], "unaided") || !strcmp(argv[1], "slow"))
		opts.flags |= CSL_RUNTIME_NO_RESCUE;
	if (!strcmp(argv[1], "flood"))
		opts.trace_events = CSL_TRACE_EVENTS_MIN;
	return -MUST(csl_run(&opts, subject_main, argv[1], NULL));
}
