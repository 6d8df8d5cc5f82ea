# Second builds, in which code and variables lie elsewhere.
REBUILT_FIRMWARE = firmware/demo-rebuilt.elf tests/fixtures/rebuilt.elf
check_DATA += $(REBUILT_FIRMWARE)
CLEANFILES += $(REBUILT_FIRMWARE)

firmware/demo-rebuilt.elf: $(DEMO_SOURCES_LIST) $(DEMO_LINKER_SCRIPT)
	$(AM_V_GEN)$(MKDIR_P) firmware; \
	command -v $(ARM_CC) >/dev/null || { echo "$@ is left out: $(ARM_CC) is missing"; exit 0; }; \
	$(am__cd) '$(srcdir)' && $(ARM_CC) $(DEMO_FLAGS) -DITMTOP_DISABLE -I. -T $(DEMO_LINKER_SCRIPT) \
		-o '$(abs_builddir)/$@' $$(printf '%s\n' $(DEMO_C_FILES) | sort -r)

tests/fixtures/rebuilt.elf: $(FIXTURE_INPUTS)
	$(AM_V_GEN)$(FIXTURE_WITH)$(ARM_CC) $(FIXTURE_BUILD) -Wl,--defsym=flash_origin=0x08000030 \
		'$(FIXTURE_SOURCE)/simple.c'

RELOAD_TESTS = tests/cli/reload_test.sh tests/board/reflash_test.sh tests/board/hex_file_test.sh
TESTS += $(RELOAD_TESTS)
THREADED_TESTS += $(RELOAD_TESTS)
EXTRA_DIST += $(RELOAD_TESTS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/elf_watch_test tests/unit/build_remap_test
TESTS += tests/unit/elf_watch_test tests/unit/build_remap_test
tests_unit_elf_watch_test_SOURCES = tests/unit/elf_watch_test.c $(FIXTURE_READER)
tests_unit_elf_watch_test_LDADD = $(UNIT_LIBS)
tests_unit_build_remap_test_SOURCES = tests/unit/build_remap_test.c $(FIXTURE_READER)
tests_unit_build_remap_test_LDADD = $(UNIT_LIBS)
endif
