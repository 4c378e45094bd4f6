// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/errno.h"
#include "base/lock.h"

/* A few microseconds: longer than any section lasts unless its thread has lost the CPU. */
#define LOCK_SPINS 200

/* See lock_release(). A thread that has lost its CPU is seldom back sooner. */
#define LOCK_RECHECK (500 * CSL_US)

bool futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline)
{
	const struct timespec until = time_to_timespec(max64(deadline, 0));

	return errno_result(syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
				    deadline == CSL_NEVER ? NULL : &until, NULL,
				    FUTEX_BITSET_MATCH_ANY)) != -ETIMEDOUT;
}

void futex_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static bool lock_spin(struct lock *lock, uint32_t kind)
{
	for (int i = 0; i < LOCK_SPINS; i++) {
		uint32_t state = load_relaxed(&lock->state);

		if (state == kind &&
		    atomic_compare_exchange_strong(&lock->state, &state, kind | LOCK_HELD))
			return true;
		cpu_relax();
	}
	return false;
}

bool lock_try_briefly(struct lock *lock)
{
	return lock_spin(lock, LOCK_FREE);
}

/* Each sleep is as long as all before it, or many waiters would take the CPU from the holder. */
static void lock_sleep(struct lock *lock, uint32_t kind)
{
	const int64_t began = clock_now();

	while (atomic_exchange(&lock->state, kind | LOCK_CONTENDED) != kind) {
		const int64_t now = clock_now();

		futex_wait(&lock->state, kind | LOCK_CONTENDED,
			   now + max64(LOCK_RECHECK, now - began));
	}
}

void lock_acquire_slow(struct lock *lock)
{
	const uint32_t kind = load_relaxed(&lock->state) & LOCK_ORDERING;

	if (!lock_spin(lock, kind))
		lock_sleep(lock, kind);
	if (kind)
		race_acquire(lock);
}

void lock_release_slow(struct lock *lock)
{
	const uint32_t kind = load_relaxed(&lock->state) & LOCK_ORDERING;

	if (kind)
		race_release(lock);
	if (atomic_exchange(&lock->state, kind) & LOCK_CONTENDED)
		syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
