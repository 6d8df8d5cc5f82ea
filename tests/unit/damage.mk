if HAVE_CMOCKA
check_PROGRAMS += tests/unit/lasting_damage_test
TESTS += tests/unit/lasting_damage_test
tests_unit_lasting_damage_test_SOURCES = \
	tests/unit/lasting_damage_test.c tests/unit/damage_trials.c tests/unit/damage_trials.h
tests_unit_lasting_damage_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
endif
