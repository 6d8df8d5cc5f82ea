if HAVE_CMOCKA
check_LIBRARIES += tests/unit/libevidence.a
tests_unit_libevidence_a_SOURCES = tests/unit/marks.c tests/unit/marks.h tests/unit/moments.c tests/unit/moments.h
EVIDENCE_LIBS = tests/unit/libevidence.a tests/support/libscenario.a $(UNIT_LIBS)

EVIDENCE_TESTS = tests/unit/shares_test tests/unit/task_figures_test tests/unit/timebase_test tests/unit/witness_test
check_PROGRAMS += $(EVIDENCE_TESTS)
TESTS += $(EVIDENCE_TESTS)
tests_unit_shares_test_LDADD = $(EVIDENCE_LIBS)
tests_unit_task_figures_test_LDADD = $(EVIDENCE_LIBS)
tests_unit_timebase_test_LDADD = $(EVIDENCE_LIBS)
tests_unit_witness_test_LDADD = $(EVIDENCE_LIBS)
endif
