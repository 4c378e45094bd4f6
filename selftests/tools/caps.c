// SPDX-License-Identifier: GPL-2.0
/* Runs: host */
/* The command's caps that a live program would take too long to reach. */
#include <sys/mman.h>

#include "cpuslice/places.h"
#include "cpuslice/recording.h"
#include "tasks.h"

static json_t *summary_of(struct places *places)
{
	const int file = MUST(memfd_create("summary", 0)), out = MUST(dup(STDOUT_FILENO));
	json_t *summary;

	MUST(dup2(file, STDOUT_FILENO));
	places_print(places, true);
	fflush(stdout);
	MUST(dup2(out, STDOUT_FILENO));
	MUST(lseek(file, 0, SEEK_SET));
	summary = json_loadfd(file, 0, NULL);
	close(file);
	close(out);
	return summary;
}

TEST(places_past_1000_are_summed_in_one_row)
{
	static struct finding finding = { .stall.wall_ns = 1000, .backtrace.count = 1 };
	struct places places = { 0 };
	json_t *summary, *rows, *first;
	char function[16];

	finding.backtrace.frames[0].function = function;
	for (int i = 0; i < 1500; i++) {
		snprintf(function, sizeof(function), "f%d", i);
		places_add(&places, &finding, 0);
	}
	summary = summary_of(&places);
	rows = json_object_get(summary, "places");
	first = json_array_get(rows, 0);
	ASSERT_EQ(1000, json_array_size(rows));
	EXPECT_STREQ("(other places)", json_string_value(json_object_get(first, "function")));
	EXPECT_EQ(501, json_integer_value(json_object_get(first, "stalls")));
	EXPECT_EQ(501000, json_integer_value(json_object_get(first, "wall_ns")));
	json_decref(summary);
	places_free(&places);
}

TEST(a_recording_ends_at_8_million_events)
{
	const struct trace_event event = { .kind = TRACE_OFF, .time = 1 };
	struct recording recording = { .header.workers = 1 };

	recording_begin(&recording);
	for (int i = 0; i < 8000000; i++)
		recording_add(&recording, 0, &event, 1, false);
	EXPECT_FALSE(recording.full);
	recording_add(&recording, 0, &event, 1, false);
	EXPECT_TRUE(recording.full);
	EXPECT_EQ(8000000, recording.count);
	recording_free(&recording);
}

TEST_HARNESS_MAIN
