check_PROGRAMS += tests/soak/lossy-link tests/soak/make-flood tests/soak/make-month
tests_soak_lossy_link_LDADD = $(SCENARIO_LIBS)
tests_soak_make_flood_LDADD = $(SCENARIO_LIBS)
tests_soak_make_month_LDADD = $(SCENARIO_LIBS)

SOAK_SHELL_TESTS = tests/soak/limits_test.sh tests/soak/month_test.sh tests/soak/outages_test.sh
TESTS += $(SOAK_SHELL_TESTS)
EXTRA_DIST += $(SOAK_SHELL_TESTS) tests/soak/memory.py

if HAVE_CMOCKA
check_PROGRAMS += tests/soak/soak_test
TESTS += tests/soak/soak_test
tests_soak_soak_test_LDADD = $(SCENARIO_LIBS) $(CMOCKA_LIBS)
endif

bench-memory: itmtop tests/soak/make-flood tests/fixtures/simple.elf
	python3 $(srcdir)/tests/soak/memory.py . $(FLOODS)
.PHONY: bench-memory
