if HAVE_CMOCKA
check_PROGRAMS += tests/unit/clock_meter_test tests/unit/target_test
TESTS += tests/unit/clock_meter_test tests/unit/target_test
tests_unit_clock_meter_test_LDADD = $(UNIT_LIBS)
tests_unit_target_test_LDADD = $(UNIT_LIBS)
endif
