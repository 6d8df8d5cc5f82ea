if HAVE_CMOCKA
check_PROGRAMS += tests/unit/wrap_test tests/unit/clock_meter_test tests/unit/core_search_test \
	tests/unit/target_jobs_test tests/unit/stall_test tests/unit/target_test
TESTS += tests/unit/wrap_test tests/unit/clock_meter_test tests/unit/core_search_test tests/unit/target_jobs_test \
	tests/unit/stall_test tests/unit/target_test
tests_unit_wrap_test_LDADD = $(UNIT_LIBS)
tests_unit_wrap_test_LDFLAGS = -Wl,--wrap=host_now_ns
tests_unit_clock_meter_test_LDADD = $(UNIT_LIBS)
tests_unit_clock_meter_test_LDFLAGS = -Wl,--wrap=host_now_ns,--wrap=host_sleep_ns
tests_unit_core_search_test_LDADD = $(UNIT_LIBS)
tests_unit_target_jobs_test_LDADD = $(UNIT_LIBS)
tests_unit_stall_test_LDADD = $(UNIT_LIBS)
tests_unit_stall_test_LDFLAGS = -Wl,--wrap=host_now_ns
tests_unit_target_test_LDADD = $(UNIT_LIBS)
endif

TARGET_TESTS = tests/board/ledger_test.sh tests/board/polling_test.sh tests/board/recovery_test.sh \
	tests/board/setup_test.sh tests/board/cores_test.sh tests/board/harm_test.sh \
	tests/board/comparator_test.sh tests/board/clock_test.sh
EXTRA_DIST += tests/board/openocd.sh tests/board/habits.sh tests/fixtures/habits.c tests/board/no-memory.c
check_DATA += tests/board/no-memory.so
CLEANFILES += tests/board/no-memory.so
tests/board/no-memory.so: tests/board/no-memory.c
	$(AM_V_CCLD)$(MKDIR_P) tests/board && $(CC) -shared -fPIC -o $@ '$(srcdir)/tests/board/no-memory.c'

TESTS += $(TARGET_TESTS)
THREADED_TESTS += tests/board/setup_test.sh
EXTRA_DIST += $(TARGET_TESTS) tests/board/live.sh
