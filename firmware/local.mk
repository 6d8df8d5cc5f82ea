include_HEADERS = firmware/itmtop.h
dist_man_MANS += man/itmtop.h.3

# The demo firmware. Without an Arm compiler it is not made, and the tests that need it skip.
DEMO_C_FILES = \
	firmware/demo/console.c \
	firmware/demo/control.c \
	firmware/demo/crc.c \
	firmware/demo/filter.c \
	firmware/demo/fixed.c \
	firmware/demo/kernel.c \
	firmware/demo/main.c \
	firmware/demo/monitor.c \
	firmware/demo/pid.c \
	firmware/demo/sensors.c \
	firmware/demo/startup.c \
	firmware/demo/telemetry.c \
	firmware/demo/test_hooks.c
DEMO_SOURCES_LIST = $(DEMO_C_FILES) \
	firmware/demo/board.h \
	firmware/demo/broken.c \
	firmware/demo/broken.h \
	firmware/demo/console.h \
	firmware/demo/control.h \
	firmware/demo/crc.h \
	firmware/demo/filter.h \
	firmware/demo/fixed.h \
	firmware/demo/kernel.h \
	firmware/demo/monitor.h \
	firmware/demo/motor.h \
	firmware/demo/pid.h \
	firmware/demo/telemetry.h \
	firmware/demo/test_hooks.h
DEMO_LINKER_SCRIPT = firmware/demo/demo.ld
DEMO_FLAGS = -mcpu=cortex-m4 -mthumb -mfloat-abi=soft -std=c11 -O2 -g -ffreestanding -nostdlib \
	-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror

check_DATA += firmware/demo.elf firmware/broken.elf
CLEANFILES += firmware/demo.elf firmware/motor.elf firmware/broken.elf
EXTRA_DIST += $(DEMO_SOURCES_LIST) $(DEMO_LINKER_SCRIPT)

# demo.elf has no instruments, like most firmware. motor.elf has its spans, and is what the demo recording ran.
# broken.elf is that of --demo=broken.
# Compiled from the top of the sources, so that the ELF is the same wherever it is built.
firmware/demo.elf firmware/motor.elf firmware/broken.elf: $(DEMO_SOURCES_LIST) $(DEMO_LINKER_SCRIPT)
	$(AM_V_GEN)$(MKDIR_P) firmware; \
	command -v $(ARM_CC) >/dev/null || { echo "$@ is left out: $(ARM_CC) is missing"; exit 0; }; \
	$(am__cd) '$(srcdir)' && $(ARM_CC) $(DEMO_FLAGS) -I. -ffile-prefix-map="$$PWD"=. -ffile-prefix-map=./= \
		-ffile-prefix-map="$$($(ARM_CC) -print-file-name=include)"=compiler \
		$$(case $@ in *demo.elf) echo -DITMTOP_DISABLE ;; *broken.elf) echo -DDEMO_BROKEN firmware/demo/broken.c ;; esac) \
		-T $(DEMO_LINKER_SCRIPT) -o '$(abs_builddir)/$@' $(DEMO_C_FILES)

demodir = $(pkgdatadir)/demo
AM_CPPFLAGS += -DINSTALLED_DEMO='"$(demodir)"' -DSOURCE_TREE='"$(srcdir)"'

demo_DATA = $(DEMO_RECORDINGS) $(DEMO_SOURCES_LIST)
EXTRA_DIST += $(DEMO_RECORDINGS) $(DEMO_SUMS)

# Records the demo again on the virtual board. It goes by target time, so a busy host changes no figure.
DEMO_RECORDINGS = firmware/demo/demo.itmtop firmware/demo/broken.itmtop
DEMO_SUMS = firmware/demo/demo.sums
demo-recording: itmtop firmware/motor.elf firmware/broken.elf tests/support/make-demo
	cd firmware && TOP_BUILDDIR='$(abs_builddir)' '$(abs_srcdir)/tests/board/with-probe' stlink-v3 --patient \
		--firmware motor.elf -- \
		../itmtop record -o take.itmtop --force --clock 16MHz --ports 0 --watch motor.speed --time ,6s motor.elf
	tests/support/make-demo firmware/take.itmtop '$(srcdir)/firmware/demo/demo.itmtop'
	cd firmware && TOP_BUILDDIR='$(abs_builddir)' '$(abs_srcdir)/tests/board/with-probe' stlink-v3 --patient \
		--firmware broken.elf -- ../itmtop record -o take.itmtop --force --ports 0 --duration 6s broken.elf
	tests/support/make-demo firmware/take.itmtop '$(srcdir)/firmware/demo/broken.itmtop' whole
	rm firmware/take.itmtop
	$(am__cd) '$(srcdir)' && sha256sum $(DEMO_SOURCES_LIST) >$(DEMO_SUMS)
.PHONY: demo-recording
