AM_CPPFLAGS = -include config.h -I$(srcdir) $(CURSES_CFLAGS) $(ELF_CFLAGS) $(USB_CFLAGS) $(JANSSON_CFLAGS) \
	$(CAPSTONE_CFLAGS:-I%=-isystem %) $(DW_CFLAGS) $(EXPAT_CFLAGS) $(ICU_CFLAGS) $(ZSTD_CFLAGS) $(ARCHIVE_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)
ARFLAGS = cr

# All but main() is in one archive, which the tests link too.
noinst_LIBRARIES = libitmtop.a
libitmtop_a_SOURCES =
LDADD = libitmtop.a $(CURSES_LIBS) $(DW_LIBS) $(ELF_LIBS) $(BFD_LIBS) $(EXPAT_LIBS) \
	$(CAPSTONE_LIBS) $(USB_LIBS) $(JANSSON_LIBS) $(ZSTD_LIBS) $(ICU_LIBS) $(ARCHIVE_LIBS) $(CSV_LIBS) -lm

bin_PROGRAMS = itmtop
itmtop_SOURCES = src/main.c

dist_man_MANS = man/itmtop.1
dist_doc_DATA = NEWS README docs/accuracy.md docs/architecture.md docs/budgets.md docs/calls.md docs/debuggers.md docs/diagnostics.md \
	docs/exports.md docs/faults.md docs/hardware.md docs/inputs.md docs/instructions.md docs/json.md docs/limits.md docs/log.md \
	docs/monitor.md docs/performance.md docs/screen.md docs/stacks.md docs/target.md docs/tasks.md docs/terms.md docs/tutorial.md

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/bash/itmtop
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/zsh/_itmtop

EXTRA_DIST = bootstrap
CLEANFILES =

include probe/adi/local.mk
include probe/base/local.mk
include probe/chips/local.mk
include probe/debug/local.mk
include probe/drivers/local.mk
include probe/drivers/cmsis_dap/local.mk
include probe/drivers/gdb/local.mk
include probe/drivers/jlink/local.mk
include probe/drivers/pyocd/local.mk
include probe/drivers/openocd/local.mk
include probe/drivers/stlink/local.mk
include probe/inspect/local.mk
include probe/instructions/local.mk
include probe/monitor/local.mk
include probe/os/local.mk
include probe/record/local.mk
include probe/recording/local.mk
include probe/setup/local.mk
include probe/sources/local.mk
include probe/swo/local.mk
include probe/system/linux/local.mk
include probe/system/macos/local.mk
include probe/usb/local.mk
include src/check/local.mk
include src/cli/local.mk
include src/cmd/local.mk
include src/diff/local.mk
include src/doctor/local.mk
include src/elf/local.mk
include src/etm/local.mk
include src/log/local.mk
include src/export/local.mk
include src/export/ctf/local.mk
include src/export/perfetto/local.mk
include src/format/local.mk
include src/instruments/local.mk
include src/kernel/local.mk
include src/listing/local.mk
include src/pipeline/local.mk
include src/profile/local.mk
include src/query/local.mk
include src/report/local.mk
include src/saved/local.mk
include src/session/local.mk
include src/setup/local.mk
include src/snapshot/local.mk
include src/symbols/local.mk
include src/timeline/local.mk
include src/trace/local.mk
include ui/local.mk
include ui/base/local.mk
include ui/views/local.mk
include ui/widgets/local.mk
include tests/local.mk
include firmware/local.mk
