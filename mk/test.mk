# SPDX-License-Identifier: MIT
# The selftests: each selftests/<layer>/<name>.c is a program, $(O)/selftests/<layer>/<name>.

TEST_SRCS := $(sort $(wildcard selftests/*/*.c))
TEST_OBJS := $(call objects,$(TEST_SRCS))
TEST_PROGS := $(TEST_SRCS:%.c=$(O)/%)
OBJS += $(TEST_OBJS)

# The harness's macros leave arguments unused, and define a fixture's functions with no prototype.
KSELFTEST := $(CACHE)/kernel-tools/tools/testing/selftests
TEST_CFLAGS := $(DEBUG_CFLAGS) -Iselftests -Itools -isystem $(KSELFTEST) \
	-Wno-unused-parameter -Wno-missing-prototypes

.PHONY: selftests
selftests: $(TEST_PROGS)

$(KSELFTEST)/kselftest_harness.h:
	@scripts/kernel-tools.sh

$(TEST_OBJS) $(TEST_PROGS): private PKGS := $(TOOL_PKGS)
$(TEST_OBJS): private LOCAL_CFLAGS := $(TEST_CFLAGS)
$(TEST_OBJS): | $(KSELFTEST)/kselftest_harness.h need-tool

MORE_TIME := $(call objects,selftests/runner/programs/more_time.c)
$(MORE_TIME): private LOCAL_CFLAGS := $(TEST_CFLAGS)
$(TEST_PROGS): private override LDFLAGS += -Wl,--wrap=alarm
$(TEST_PROGS): $(O)/%: $(O)/obj/%.o $(MORE_TIME) $(O)/obj/internal.a
	$(call say,LD) $(LINK)
$(O)/selftests/io/curl $(call objects,selftests/io/curl.c): private PKGS += libcurl
$(O)/selftests/io/pool_start: private override LDFLAGS += -Wl,--wrap=pthread_create
$(O)/selftests/kmod/planted_library: private override LDFLAGS += -shared

# T picks tests by layer or by layer/name, with or without the directory and the suffix.
ALL_TESTS := $(sort $(TEST_SRCS) $(filter-out selftests/vm/%,$(wildcard selftests/*/*.sh)))
pick = $(or $(filter $(addprefix selftests/$1,.c .sh /%),$(ALL_TESTS)),$(error no test is named '$1'))
comma := ,
test-names = $(basename $(patsubst selftests/%,%,$(patsubst %/,%,$(subst $(comma), ,$T))))
TESTS = $(if $T,$(foreach name,$(test-names),$(call pick,$(name))),$(ALL_TESTS))

# What the chosen tests name in their "Needs:" lines, and we can build.
needed = $(filter $(addprefix $(O)/,$(shell sed -nE 's@^(/\*| \*|.) Needs: @@p' $(TESTS) /dev/null)), \
	$(TEST_PROGS) $(EXAMPLES))
test-goals = all $(if $T,$(patsubst %.c,$(O)/%,$(filter %.c,$(TESTS))) $(needed),selftests examples)

# Packages come first, so the building is left to a second make, which may as well be parallel.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
export BUILD_DIR := $(abspath $(O))

.PHONY: test check guest demo

test check:
	@scripts/install-packages.sh build guest examples test
	@$(MAKE) -s $(PARALLEL) $(test-goals)
	@selftests/run.sh $(TESTS)

guest:
	$(if $(value CMD),,$(error say what to run, as in: make guest CMD='cpuslice top --once'))
	@scripts/install-packages.sh build guest
	@$(MAKE) -s $(PARALLEL) all
	@selftests/vm/run.sh $(if $(filter icount,$(WHERE)),--icount) $(addprefix --add ,$(ADD)) \
		bash -c $(call quote,$(value CMD))

demo:
	@scripts/install-packages.sh build $(if $(filter 0,$(VM)),,guest)
	@$(MAKE) -s $(PARALLEL) all
	@echo '== On this machine'
	@$(O)/cpuslice demo $(ARGS)
ifneq ($(VM),0)
	@echo
	@echo '== On cpuslice.ko, in a throwaway QEMU guest (VM=0 skips this)'
	@$(if $(filter 1,$(KVM)),:,echo) \
		'The guest is emulated: its times show that the module works, not how fast it is.'
	@selftests/vm/run.sh --add bench/peer-threads env CPUSLICE_SOURCE=module cpuslice demo $(ARGS)
endif
