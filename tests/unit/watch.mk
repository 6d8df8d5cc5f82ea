WATCH_FIXTURES = tests/fixtures/watched.elf tests/fixtures/watched-bare.elf
check_DATA += $(WATCH_FIXTURES)
CLEANFILES += $(WATCH_FIXTURES)

$(WATCH_FIXTURES): tests/fixtures/watched.c tests/fixtures/firmware.ld
	$(AM_V_GEN)case $@ in *-bare.elf) flags=-g0 ;; *) flags= ;; esac; \
	$(FIXTURE_WITH)$(ARM_CC) $(FIXTURE_BUILD) $$flags -e main '$(FIXTURE_SOURCE)/watched.c'

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/watch_test
TESTS += tests/unit/watch_test
tests_unit_watch_test_SOURCES = tests/unit/watch_test.c $(FIXTURE_READER)
tests_unit_watch_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
endif

WATCH_TESTS = tests/board/watch_test.sh tests/screen/watch_test.sh
TESTS += $(WATCH_TESTS)
EXTRA_DIST += $(WATCH_TESTS) tests/fixtures/watched.c
