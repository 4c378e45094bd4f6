# SPDX-License-Identifier: MIT
# The cpuslice command and the examples. Both see only what the library exports.

TOOL_PKGS := jansson libnl-genl-3.0 ncursesw libdw

# An example is tools/examples/<name>.c, or a directory of that name with a main.c.
# What it needs beside the library, by pkg-config name: pkgs-<name> := ...
# A new name also needs its Debian package in scripts/packages.txt.
pkgs-compress := zlib
pkgs-https := hiredis libpcre2-8 openssl zlib
pkgs-https-threads := $(pkgs-https)
pkgs-kvserver := hiredis sqlite3
pkgs-libuv := libuv

TOOL_SRCS := $(sort $(wildcard tools/cpuslice/*.c tools/bench/*.c))
TOOL_OBJS := $(call objects,$(TOOL_SRCS))
EXAMPLE_SRCS := $(sort $(wildcard tools/examples/*.c tools/examples/*/*.c))
EXAMPLE_OBJS := $(call objects,$(EXAMPLE_SRCS))
EXAMPLES := $(sort $(patsubst tools/%.c,$(O)/%,$(wildcard tools/examples/*.c)) \
	$(patsubst tools/%/main.c,$(O)/%,$(wildcard tools/examples/*/main.c)) $(O)/examples/https-threads)
EXAMPLE_PKGS := $(sort $(foreach e,$(notdir $(EXAMPLES)),$(pkgs-$e)))
OBJS += $(TOOL_OBJS) $(EXAMPLE_OBJS)

.PHONY: examples need-tool need-examples
all: $(O)/cpuslice
examples: $(EXAMPLES)

need-tool:
	@scripts/need-libraries.sh $(LIB_PKGS) $(TOOL_PKGS)

need-examples:
	@scripts/need-libraries.sh $(EXAMPLE_PKGS) h:http_parser.h

$(TOOL_OBJS) $(O)/cpuslice: private PKGS := $(TOOL_PKGS)
$(TOOL_OBJS): private LOCAL_CFLAGS := -Itools
$(TOOL_OBJS): | need-tool

$(O)/cpuslice: $(TOOL_OBJS) $(O)/libcpuslice.a
	$(call say,LD) $(LINK)

$(EXAMPLE_OBJS): private PKGS := $(EXAMPLE_PKGS)
$(EXAMPLES): private PKGS = $(pkgs-$(@F))
$(EXAMPLE_OBJS): | need-examples

# The HTTPS server is built twice: with tasks.c, and with threads.c. Its parser has no .pc file.
HTTPS_SRCS := $(wildcard tools/examples/https/*.c)
srcs-examples/https := $(filter-out %/threads.c,$(HTTPS_SRCS))
srcs-examples/https-threads := $(filter-out %/tasks.c,$(HTTPS_SRCS))
$(O)/examples/https $(O)/examples/https-threads: private override LDLIBS += -lhttp_parser

example-objects = $(call objects,$(or $(srcs-$1),$(wildcard tools/$1.c tools/$1/*.c)))
$(EXAMPLES): $(O)/%: $$(call example-objects,$$*) $(O)/libcpuslice.a
	$(call say,LD) $(LINK)

# The command again, on a library with one unit replaced. The archive must follow its users.
$(O)/selftests/tools/other_abi: $(TOOL_OBJS)
$(O)/selftests/tools/other_abi: private override LDLIBS += $(O)/obj/internal.a \
	$(call pkg-libs,$(LIB_PKGS))

$(O)/selftests/tools/caps: $(call objects,$(addprefix tools/cpuslice/,family.c grid.c places.c \
	printable.c recording.c))

.PHONY: test-tools
test-tools:
	@scripts/install-packages.sh build guest test zsh
	@$(MAKE) -s $(PARALLEL) all $(addprefix $(O)/selftests/,kmod/flatten tools/confined)
	@selftests/run.sh $(wildcard selftests/tools/more/*.sh)
