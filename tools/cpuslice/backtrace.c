// SPDX-License-Identifier: MIT
/* libdw is given the capture in place of a live thread, so it never attaches to the process. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backtrace.h"

#if defined(__x86_64__)
#define GENERAL_REGS 16
#define DWARF_SP 7
#define DWARF_IP 16
#elif defined(__aarch64__)
#define GENERAL_REGS 32
#define DWARF_SP 31
#else
#error "cpuslice supports x86-64 and arm64 only"
#endif

struct object_search {
	pid_t tid;
	uintptr_t base;
	char path[PATH_MAX + 32];
};

static bool is_object(const struct mapping *mapping, void *arg)
{
	struct object_search *search = arg;

	snprintf(search->path, sizeof(search->path), "/proc/%d/map_files/%lx-%lx", search->tid,
		 mapping->start, mapping->end);
	return mapping->start == search->base;
}

/*
 * The file that is mapped, not the one now at its path: think of a container, or an upgrade. Only root may
 * follow map_files. For others, the name of a file that has been replaced ends in " (deleted)".
 */
static int find_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct unwinder *unwinder = *userdata;
	struct object_search search = { .tid = unwinder->tid, .base = base };
	struct stat status;
	int fd;

	if (*name != '/')
		return dwfl_linux_proc_find_elf(module, userdata, name, base, file_name, elf);
	if (!strcmp(name, unwinder->program))
		snprintf(search.path, sizeof(search.path), "/proc/%d/exe", search.tid);
	else if (capture_find_mapping(search.tid, is_object, &search) || stat(search.path, &status))
		snprintf(search.path, sizeof(search.path), "/proc/%d/root%s", search.tid, name);
	if (stat(search.path, &status) || !S_ISREG(status.st_mode))
		return -1;
	fd = open(search.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0)
		*file_name = strdup(name);
	return fd;
}

static int adopt_module(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			void *unwinder)
{
	(void)module, (void)name, (void)base;
	*userdata = unwinder;
	return DWARF_CB_OK;
}

static pid_t next_thread(Dwfl *dwfl, void *arg, void **thread_arg)
{
	struct unwinder *unwinder = arg;

	(void)dwfl;
	if (*thread_arg)
		return 0;
	*thread_arg = unwinder;
	return unwinder->tid;
}

static Dwarf_Word register_value(const struct capture *capture, Dwarf_Word number)
{
	return number == DWARF_SP ? capture->sp : capture->registers[number];
}

static bool set_registers(Dwfl_Thread *thread, void *arg)
{
	const struct capture *capture = ((const struct unwinder *)arg)->capture;
	Dwarf_Word regs[GENERAL_REGS];

	for (int i = 0; i < GENERAL_REGS; i++)
		regs[i] = register_value(capture, i);
	dwfl_thread_state_register_pc(thread, capture->ip);
#ifdef __x86_64__
	/* The rule for a PLT reads it as a register. */
	if (!dwfl_thread_state_registers(thread, DWARF_IP, 1, &(Dwarf_Word){ capture->ip }))
		return false;
#endif
	return dwfl_thread_state_registers(thread, 0, GENERAL_REGS, regs);
}

/* From .eh_frame or else .debug_frame, as libdw's unwinder takes them. The caller frees the result. */
static Dwarf_Frame *rules_at(Dwfl_Module *module, Dwarf_Addr pc)
{
	Dwarf_Addr bias = 0;
	Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(table, pc - bias, &frame))
		return frame;
	table = dwfl_module_dwarf_cfi(module, &bias);
	return dwarf_cfi_addrframe(table, pc - bias, &frame) ? NULL : frame;
}

/* The register that the rules of the innermost @frame keep at @address, or -1. */
static int register_saved_at(Dwarf_Frame *frame, const struct capture *capture, Dwarf_Addr address)
{
	Dwarf_Op storage[3], *ops;
	Dwarf_Addr cfa;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops[0].atom != DW_OP_bregx ||
	    ops[0].number >= GENERAL_REGS)
		return -1;
	cfa = register_value(capture, ops[0].number) + ops[0].number2;
	for (int i = 0; i < GENERAL_REGS; i++) {
		if (!dwarf_frame_register(frame, i, storage, &ops, &count) && count == 2 &&
		    ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
		    cfa + ops[1].number == address)
			return i;
	}
	return -1;
}

/*
 * In an epilogue, the rules still point to the slots of popped registers, which no capture has.
 * The registers have those values again.
 */
static bool read_popped(Dwfl *dwfl, const struct capture *capture, Dwarf_Addr address,
			Dwarf_Word *word)
{
	Dwarf_Frame *frame = rules_at(dwfl_addrmodule(dwfl, capture->ip), capture->ip);
	int number;

	if (!frame)
		return false;
	number = register_saved_at(frame, capture, address);
	free(frame);
	if (number >= 0)
		*word = register_value(capture, number);
	return number >= 0;
}

static bool read_stack(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *arg)
{
	struct unwinder *unwinder = arg;
	const struct capture *capture = unwinder->capture;
	uint64_t offset = address - capture->sp;

	if (address < capture->sp)
		return read_popped(dwfl, capture, address, word);
	if (offset >= capture->size || offset + sizeof(*word) > capture->size)
		return false;
	if (offset + sizeof(*word) > unwinder->usable) {
		unwinder->backtrace->cut_short = true;
		return false;
	}
	unwinder->inexact |= offset + sizeof(*word) > capture->exact;
	memcpy(word, capture->stack + offset, sizeof(*word));
	if (offset + sizeof(*word) > unwinder->reached)
		unwinder->reached = offset + sizeof(*word);
	return true;
}

static void append(struct backtrace *backtrace, const struct frame *frame)
{
	if (backtrace->count < BACKTRACE_FRAMES)
		backtrace->frames[backtrace->count++] = *frame;
}

static Dwarf_Word attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute storage;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &storage), &value) ? 0 : value;
}

/* Without .debug_aranges, which clang leaves out, libdw cannot find an address's unit itself. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr pc, Dwarf_Die *unit)
{
	Dwarf_CU *cu = NULL;

	if (dwarf_addrdie(dwarf, pc, unit))
		return true;
	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL)) {
		if (dwarf_haspc(unit, pc) > 0)
			return true;
	}
	return false;
}

/* Appends a frame for each function inlined at @pc, and leaves @frame at their outermost call. */
static void append_inlined(struct backtrace *backtrace, struct frame *frame, Dwarf_Die *unit,
			   Dwarf_Addr pc)
{
	Dwarf_Die *lexical = NULL, *scopes = NULL;
	Dwarf_Files *files = NULL;
	int count = 0;

	/* The first list follows an inlined function to its definition; we want its callers. */
	if (dwarf_getscopes(unit, pc, &lexical) > 0)
		count = dwarf_getscopes_die(&lexical[0], &scopes);
	dwarf_getsrcfiles(unit, &files, NULL);
	for (int i = 0; i < count; i++) {
		int tag = dwarf_tag(&scopes[i]);
		struct frame inlined = *frame;

		if (tag == DW_TAG_subprogram) {
			frame->function = dwarf_diename(&scopes[i]) ?: frame->function;
			break;
		}
		if (tag != DW_TAG_inlined_subroutine)
			continue;
		inlined.function = dwarf_diename(&scopes[i]);
		inlined.inlined = true;
		append(backtrace, &inlined);
		frame->file =
			dwarf_filesrc(files, attribute(&scopes[i], DW_AT_call_file), NULL, NULL);
		frame->line = (int)attribute(&scopes[i], DW_AT_call_line);
	}
	free(lexical);
	free(scopes);
}

static void describe(struct unwinder *unwinder, Dwarf_Addr pc, bool exact)
{
	Dwfl_Module *module = unwinder->dwfl ? dwfl_addrmodule(unwinder->dwfl, pc) : NULL;
	struct frame frame = { .address = pc, .exact = exact };
	Dwarf *dwarf = NULL;
	Dwarf_Addr bias = 0;
	Dwarf_Die unit;

	if (module) {
		frame.object = dwfl_module_info(module, NULL, &bias, NULL, NULL, NULL, NULL, NULL);
		dwfl_module_getelf(module, &bias);
		frame.offset = pc - bias;
		frame.function = dwfl_module_addrname(module, pc);
		dwarf = dwfl_module_getdwarf(module, &bias);
	}
	if (dwarf && find_unit(dwarf, pc - bias, &unit)) {
		Dwarf_Line *line = dwarf_getsrc_die(&unit, pc - bias);

		if (line && !dwarf_lineno(line, &frame.line))
			frame.file = dwarf_linesrc(line, NULL, NULL);
		append_inlined(unwinder->backtrace, &frame, &unit, pc - bias);
	}
	append(unwinder->backtrace, &frame);
}

static int take_frame(Dwfl_Frame *state, void *arg)
{
	struct unwinder *unwinder = arg;
	/* Before dwfl_frame_pc(), which reads ahead into the next frame. */
	bool exact = !unwinder->inexact, interrupted;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(state, &pc, &interrupted))
		return DWARF_CB_ABORT;
	/* A return address may belong to the next line; the byte before it is in the call. */
	describe(unwinder, interrupted ? pc : pc - 1, exact);
	return unwinder->backtrace->count < BACKTRACE_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void unwinder_free(struct unwinder *unwinder)
{
	dwfl_end(unwinder->dwfl);
	unwinder->dwfl = NULL;
}

/* Brings the list of the process's objects up to date. */
static bool unwinder_aim(struct unwinder *unwinder, const struct thread_info *thread)
{
	static const Dwfl_Callbacks files = {
		.find_elf = find_elf,
		.find_debuginfo = dwfl_standard_find_debuginfo,
	};
	static const Dwfl_Thread_Callbacks threads = {
		.next_thread = next_thread,
		.memory_read = read_stack,
		.set_initial_registers = set_registers,
	};
	/* After an exec, or in a new process with the same pid, every attachment is newer. */
	bool fresh =
		!unwinder->dwfl || thread->pid != unwinder->pid || thread->id > unwinder->newest_id;
	int err;

	if (fresh) {
		char path[32];

		snprintf(path, sizeof(path), "/proc/%d/exe", thread->tid);
		memset(unwinder->program, 0, sizeof(unwinder->program));
		if (readlink(path, unwinder->program, sizeof(unwinder->program) - 1) < 0)
			return false;
		unwinder_free(unwinder);
		unwinder->dwfl = dwfl_begin(&files);
		unwinder->pid = thread->pid;
		unwinder->newest_id = thread->id;
	}
	if (!unwinder->dwfl)
		return false;
	unwinder->tid = thread->tid;

	dwfl_report_begin(unwinder->dwfl);
	err = dwfl_linux_proc_report(unwinder->dwfl, thread->tid);
	if (dwfl_report_end(unwinder->dwfl, NULL, NULL) || err)
		return false;
	dwfl_getmodules(unwinder->dwfl, adopt_module, unwinder, 0);
	return !fresh || dwfl_attach_state(unwinder->dwfl, NULL, thread->pid, &threads, unwinder);
}

static const char *function_at(Dwfl *dwfl, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
	const char *name;
	GElf_Off offset;
	GElf_Sym symbol;

	name = module ? dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL) :
			NULL;
	return name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC ? name : NULL;
}

static bool aim_once(struct unwinder *unwinder, pid_t pid)
{
	const struct thread_info leader = { .pid = pid, .tid = pid };

	if (!unwinder->dwfl && !unwinder_aim(unwinder, &leader))
		unwinder_free(unwinder);
	return unwinder->dwfl;
}

const char *unwinder_function(struct unwinder *unwinder, pid_t pid, uint64_t address)
{
	return aim_once(unwinder, pid) ? function_at(unwinder->dwfl, address) : NULL;
}

void backtrace_at(struct backtrace *backtrace, struct unwinder *unwinder, pid_t pid,
		  uint64_t address)
{
	*backtrace = (struct backtrace){ 0 };
	unwinder->backtrace = backtrace;
	aim_once(unwinder, pid);
	describe(unwinder, address, true);
}

/* With no frame pointer, unwinding ends at the first function that uses one. Some of these are its callers. */
static void guess_the_rest(struct unwinder *unwinder)
{
	struct backtrace *backtrace = unwinder->backtrace;
	const char *last = backtrace->frames[backtrace->count - 1].function;

	for (size_t at = unwinder->reached; at + sizeof(uint64_t) <= unwinder->usable;
	     at += sizeof(uint64_t)) {
		uint64_t word;

		if (backtrace->count == BACKTRACE_FRAMES || (last && strstr(last, "task_main")))
			return;
		memcpy(&word, unwinder->capture->stack + at, sizeof(word));
		if (!word || !function_at(unwinder->dwfl, word - 1))
			continue;
		describe(unwinder, word - 1, false);
		backtrace->guessed = true;
		last = backtrace->frames[backtrace->count - 1].function;
	}
}

void backtrace_make(struct backtrace *backtrace, struct unwinder *unwinder,
		    const struct thread_info *thread, const struct capture *capture,
		    bool exact_only)
{
	backtrace->count = 0;
	backtrace->cut_short = false;
	backtrace->guessed = false;
	backtrace->program = unwinder->program;
	unwinder->reached = 0;
	unwinder->capture = capture;
	unwinder->backtrace = backtrace;
	unwinder->usable = exact_only ? capture->exact : capture->size;
	unwinder->inexact = false;

	/* libdw reports the ordinary end of many a stack as an error, so its result says little. */
	if (unwinder_aim(unwinder, thread))
		dwfl_getthread_frames(unwinder->dwfl, thread->tid, take_frame, unwinder);
	else
		unwinder_free(unwinder);
	if (!backtrace->count)
		describe(unwinder, capture->ip, true);
	if (unwinder->dwfl && !capture->has_registers)
		guess_the_rest(unwinder);
}
