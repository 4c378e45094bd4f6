/* SPDX-License-Identifier: GPL-2.0 */
/* A blocking job that keeps its thread until @go is posted. */
#ifndef SELFTESTS_IO_HELD_JOB_H
#define SELFTESTS_IO_HELD_JOB_H

#include <semaphore.h>

#include "common.h"

static sem_t go;
static atomic_int started;

static inline void *held_job(void *arg)
{
	started++;
	while (sem_wait(&go))
		;
	return arg;
}

static inline void *run_held_job(void *arg)
{
	return (void *)(long)csl_blocking(held_job, NULL, NULL);
}

#endif
