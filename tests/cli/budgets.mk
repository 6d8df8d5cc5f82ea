BUDGET_SHELL_TESTS = tests/cli/check_test.sh tests/cli/diff_test.sh tests/cli/marks_test.sh \
	tests/cli/trigger_test.sh tests/board/noise_test.sh
TESTS += $(BUDGET_SHELL_TESTS)
EXTRA_DIST += $(BUDGET_SHELL_TESTS) tests/fixtures/workloads.c

if HAVE_CMOCKA
BUDGET_TESTS = tests/unit/finding_test tests/unit/noise_test tests/unit/rule_test
check_PROGRAMS += $(BUDGET_TESTS)
TESTS += $(BUDGET_TESTS)
tests_unit_finding_test_LDADD = $(UNIT_LIBS)
tests_unit_noise_test_LDADD = $(UNIT_LIBS)
tests_unit_rule_test_LDADD = $(UNIT_LIBS)
endif
