check_DATA += tests/fixtures/software-table.elf
CLEANFILES += tests/fixtures/software-table.elf
tests/fixtures/software-table.elf: tests/fixtures/vectors.c tests/fixtures/firmware.ld
	$(AM_V_GEN)$(FIXTURE_WITH)$(ARM_CC) $(FIXTURE_BUILD) -DZEPHYR '$(FIXTURE_SOURCE)/vectors.c'

NAMING_SHELL_TESTS = tests/cli/naming_test.sh tests/screen/naming_test.sh
TESTS += $(NAMING_SHELL_TESTS)
EXTRA_DIST += $(NAMING_SHELL_TESTS) tests/cli/naming.sh tests/fixtures/long_names.cpp tests/fixtures/vectors.c

if HAVE_CMOCKA
NAMING_TESTS = tests/unit/handler_test tests/unit/short_name_test tests/unit/source_search_test
check_PROGRAMS += $(NAMING_TESTS)
TESTS += $(NAMING_TESTS)
THREADED_TESTS += tests/unit/source_search_test
tests_unit_handler_test_SOURCES = tests/unit/handler_test.c $(FIXTURE_READER)
tests_unit_handler_test_LDADD = $(UNIT_LIBS)
tests_unit_short_name_test_LDADD = $(UNIT_LIBS)
tests_unit_source_search_test_SOURCES = tests/unit/source_search_test.c $(FIXTURE_READER)
tests_unit_source_search_test_LDADD = $(UNIT_LIBS)
endif
