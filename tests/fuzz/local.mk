# See tests/fuzz/README. Each target is linked twice: "guided" from objects of its own, which clang sanitizes and
# makes count their edges, and "blind" from this build's, whatever compiled them.
FUZZ_ALL_TARGETS = packets framing recording snapshot rules options openocd probes jlink elf hex svd etm defmt servers \
	memory descriptors saleae
FUZZ_TARGETS = $(FUZZ_ALL_TARGETS)
FUZZ_SECONDS = 600
FUZZ_CC = clang
FUZZ_FLAGS = -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

# The functions that a target has stand-ins for.
FUZZ_STAND_INS_defmt = defmt_table_open firmware_file_count firmware_symbol
FUZZ_STAND_INS_descriptors = system_fill_in_texts $(addprefix libusb_,get_device_descriptor get_config_descriptor \
	free_config_descriptor get_bus_number get_device_address open close control_transfer)
FUZZ_STAND_INS_hex = whole_file_read
FUZZ_STAND_INS_jlink = host_now_ns host_sleep_ns
FUZZ_STAND_INS_memory = host_now_ns host_sleep_ns poll leftovers_take_over adapters_reopen
FUZZ_STAND_INS_openocd = host_now_ns poll recv send dial
FUZZ_STAND_INS_options = access fopen open socket stat whole_file_peek
FUZZ_STAND_INS_probes = host_now_ns host_sleep_ns
FUZZ_STAND_INS_servers = host_now_ns host_sleep_ns dial hang_up_gently recv send
FUZZ_STAND_INS_svd = whole_file_read
FUZZ_LIBS = $(FUZZ_STAND_INS_$*:%=-Wl,--wrap=%) $(filter-out libitmtop.a,$(LDADD))

EXTRA_DIST += $(FUZZ_ALL_TARGETS:%=tests/fuzz/%.c)
EXTRA_DIST += tests/fuzz/README tests/fuzz/make-seeds tests/fuzz/run
EXTRA_LIBRARIES = tests/fuzz/libfuzz.a
tests_fuzz_libfuzz_a_SOURCES = \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/reports.c tests/fuzz/reports.h \
	tests/fuzz/screens.c tests/fuzz/screens.h \
	tests/fuzz/workout.c tests/fuzz/workout.h
EXTRA_PROGRAMS += tests/fuzz/make-seed
tests_fuzz_make_seed_LDADD = tests/support/libscenario.a $(LDADD)

GUIDED = tests/fuzz/out/guided
GUIDED_OBJECTS = $(patsubst %.c,$(GUIDED)/%.o,$(filter %.c, \
	$(libitmtop_a_SOURCES) $(tests_support_libscenario_a_SOURCES) $(tests_fuzz_libfuzz_a_SOURCES)))

# Tracing comparisons finds magic numbers, but makes loops that have none several times slower.
$(addprefix $(GUIDED)/,probe/base/text% probe/base/units% src/format/% src/listing/% src/profile/% src/query/% \
	src/report/% src/saved/% src/snapshot/% src/trace/% tests/% ui/%): \
	FUZZ_COVERAGE = -fno-sanitize-coverage=trace-cmp

$(GUIDED)/%.o: %.c config.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(FUZZ_CC) $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(FUZZ_FLAGS) \
		-fsanitize=fuzzer-no-link $(FUZZ_COVERAGE) -MMD -MP -c -o $@ $<

$(GUIDED)/all.a: $(GUIDED_OBJECTS)
	$(AM_V_AR)rm -f $@ && $(AR) $(ARFLAGS) $@ $^

$(GUIDED)/fuzz-%: $(GUIDED)/tests/fuzz/%.o $(GUIDED)/all.a
	$(AM_V_CCLD)$(FUZZ_CC) $(AM_CFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer -fuse-ld=lld -no-pie -o $@ $^ $(FUZZ_LIBS)

BLIND = tests/fuzz/out/blind
LIBFUZZER = $(firstword $(wildcard $(addprefix $(shell $(FUZZ_CC) -print-resource-dir)/lib/, \
	linux/libclang_rt.fuzzer-$(shell uname -m).a $(shell uname -m)-*/libclang_rt.fuzzer.a)))

$(BLIND)/fuzz-%: tests/fuzz/%.c tests/fuzz/libfuzz.a tests/support/libscenario.a libitmtop.a
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(COMPILE) $(LDFLAGS) -o $@ $< \
		$(or $(LIBFUZZER),$(error libFuzzer is missing: install the Debian packages clang and libclang-rt-dev)) \
		$(filter %.a,$^) $(FUZZ_LIBS) -lstdc++

-include $(wildcard $(GUIDED_OBJECTS:.o=.d) $(GUIDED)/tests/fuzz/*.d)
.PRECIOUS: $(GUIDED)/%.o

tests/fuzz/out/seeds: tests/fuzz/make-seeds tests/fuzz/make-seed tests/support/make-trace $(FIXTURES) $(WATCH_FIXTURES) \
	$(MODEL_FIXTURES) $(STORM_FIXTURES) $(BOARD_RUNNERS)
	$(AM_V_GEN)rm -rf $@ $@.new && bash $(srcdir)/tests/fuzz/make-seeds $@.new && mv $@.new $@

# With -j, targets run side by side.
fuzz: $(FUZZ_TARGETS:%=fuzz-%)
$(FUZZ_ALL_TARGETS:%=fuzz-%): fuzz-%: $(GUIDED)/fuzz-% tests/fuzz/out/seeds
	@bash $(srcdir)/tests/fuzz/run $* $(FUZZ_SECONDS)

fuzz-programs: $(FUZZ_TARGETS:%=$(BLIND)/fuzz-%) tests/fuzz/out/seeds
check-fuzz: $(FUZZ_TARGETS:%=check-fuzz-%)
$(FUZZ_ALL_TARGETS:%=check-fuzz-%): check-fuzz-%: $(BLIND)/fuzz-% tests/fuzz/out/seeds
	@bash $(srcdir)/tests/fuzz/run $*

# What was found, and the corpus that led to it, are kept.
CLEANFILES += $(EXTRA_LIBRARIES) $(EXTRA_PROGRAMS)
clean-local: clean-fuzz
clean-fuzz:
	rm -rf $(GUIDED) $(BLIND) tests/fuzz/out/seeds

.PHONY: fuzz fuzz-programs check-fuzz clean-fuzz $(FUZZ_ALL_TARGETS:%=fuzz-%) $(FUZZ_ALL_TARGETS:%=check-fuzz-%)
