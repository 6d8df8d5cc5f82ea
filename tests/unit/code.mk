WAIT_FIXTURES = \
	tests/fixtures/waits-none.elf \
	tests/fixtures/waits-wfi.elf \
	tests/fixtures/waits-wfe-isb.elf \
	tests/fixtures/waits-wide-wfe.elf \
	tests/fixtures/waits-wide-wfi-isb.elf \
	tests/fixtures/waits-in-ram.elf \
	tests/fixtures/waits-stripped.elf
check_DATA += $(WAIT_FIXTURES)
CLEANFILES += $(WAIT_FIXTURES)
EXTRA_DIST += tests/fixtures/waits.S

$(WAIT_FIXTURES): tests/fixtures/waits.S tests/fixtures/firmware.ld
	$(AM_V_GEN)case $@ in \
	*-none.elf) flags='-DWAIT=nop -DAFTER=nop' ;; \
	*-wide-wfe.elf) flags='-DWAIT=wfe.w -DAFTER=dsb' ;; \
	*-wide-wfi-isb.elf) flags='-DWAIT=wfi.w -DAFTER=isb' ;; \
	*-wfe-isb.elf) flags='-DWAIT=wfe -DAFTER=isb' ;; \
	*-in-ram.elf) flags='-DWAIT=wfi -DAFTER=nop -DIN_RAM' ;; \
	*-stripped.elf) flags='-DWAIT=wfi -DAFTER=nop -s' ;; \
	*) flags='-DWAIT=wfi -DAFTER=nop' ;; \
	esac; $(FIXTURE_WITH)$(ARM_CC) $(FIXTURE_BUILD) $$flags '$(FIXTURE_SOURCE)/waits.S'

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/waits_test
TESTS += tests/unit/waits_test
tests_unit_waits_test_SOURCES = tests/unit/waits_test.c $(FIXTURE_READER)
tests_unit_waits_test_LDADD = $(UNIT_LIBS)
endif

MOVED_FIXTURES = tests/fixtures/moved-0.elf tests/fixtures/moved-1.elf tests/fixtures/moved-7.elf \
	tests/fixtures/moved-unmarked.elf
check_DATA += $(MOVED_FIXTURES)
CLEANFILES += $(MOVED_FIXTURES)
EXTRA_DIST += tests/fixtures/moved.c tests/cli/stale_elf_test.sh
TESTS += tests/cli/stale_elf_test.sh

$(MOVED_FIXTURES): tests/fixtures/moved.c tests/fixtures/firmware.ld
	$(AM_V_GEN)case $@ in \
	*-1.elf) flags=-DGROWTH=1 ;; \
	*-7.elf) flags=-DGROWTH=7 ;; \
	*-unmarked.elf) flags='-DGROWTH=0 -Wl,-x' ;; \
	*) flags=-DGROWTH=0 ;; \
	esac; $(FIXTURE_WITH)$(ARM_CC) $(FIXTURE_BUILD) $$flags '$(FIXTURE_SOURCE)/moved.c'

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/elf_check_test
TESTS += tests/unit/elf_check_test
tests_unit_elf_check_test_SOURCES = tests/unit/elf_check_test.c $(FIXTURE_READER)
tests_unit_elf_check_test_LDADD = $(UNIT_LIBS)
endif
