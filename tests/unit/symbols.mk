# Firmware for tests to read. Without an Arm compiler it is not made, and the tests that need it skip.
ARM_CC = arm-none-eabi-gcc
ARM_CXX = arm-none-eabi-g++
FIXTURE_SOURCE = $(abs_srcdir)/tests/fixtures
# $(FIXTURE_WITH)COMPILER $(FIXTURE_BUILD) ARGUMENTS...
FIXTURE_WITH = $(MKDIR_P) tests/fixtures; compiler=
FIXTURE_BUILD = ; command -v $$compiler >/dev/null || { echo "$@ is left out: $$compiler is missing"; exit 0; }; \
	$$compiler -mcpu=cortex-m4 -mthumb -O1 -g -ffreestanding -nostdlib -T '$(FIXTURE_SOURCE)/firmware.ld' -o $@

SIMPLE_FIXTURES = \
	tests/fixtures/simple.elf \
	tests/fixtures/at-zero.elf \
	tests/fixtures/big-endian.elf \
	tests/fixtures/compressed.elf \
	tests/fixtures/no-lines.elf \
	tests/fixtures/object.elf \
	tests/fixtures/stripped.elf \
	tests/fixtures/vectors-by-symbol.elf
FIXTURES = $(SIMPLE_FIXTURES) tests/fixtures/mixed.elf
FIXTURE_INPUTS = \
	tests/fixtures/assembly.s tests/fixtures/firmware.ld tests/fixtures/mangled.cpp tests/fixtures/simple.c
check_DATA += $(FIXTURES)
CLEANFILES += $(FIXTURES)
EXTRA_DIST += $(FIXTURE_INPUTS)

$(FIXTURES): $(FIXTURE_INPUTS)

$(SIMPLE_FIXTURES):
	$(AM_V_GEN)case $@ in \
	*/at-zero.elf) flags='-Wl,--defsym=flash_origin=0 -DVECTOR_SECTION=".head" -DVECTOR_SYMBOL=first_words' ;; \
	*/big-endian.elf) flags=-mbig-endian ;; \
	*/compressed.elf) flags=-gz ;; \
	*/no-lines.elf) flags=-g0 ;; \
	*/object.elf) flags=-c ;; \
	*/stripped.elf) flags=-s ;; \
	*/vectors-by-symbol.elf) flags='-DVECTOR_SECTION=".rodata.table" -DVECTOR_SYMBOL=g_pfnVectors' ;; \
	*) flags= ;; \
	esac; $(FIXTURE_WITH)$(ARM_CC) $(FIXTURE_BUILD) $$flags '$(FIXTURE_SOURCE)/simple.c'

tests/fixtures/mixed.elf:
	$(AM_V_GEN)$(FIXTURE_WITH)$(ARM_CXX) $(FIXTURE_BUILD) -fno-exceptions -Wl,--section-start=.assembly=0x08010000 \
		'$(FIXTURE_SOURCE)/mangled.cpp' '$(FIXTURE_SOURCE)/assembly.s' -x c '$(FIXTURE_SOURCE)/simple.c'

if HAVE_CMOCKA
SYMBOLS_TESTS = \
	tests/unit/image_store_test \
	tests/unit/firmware_test \
	tests/unit/hotspots_test \
	tests/unit/names_test \
	tests/unit/source_text_test
check_PROGRAMS += $(SYMBOLS_TESTS)
TESTS += $(SYMBOLS_TESTS)
THREADED_TESTS += tests/unit/image_store_test
FIXTURE_READER = tests/unit/symbols_fixture.c tests/unit/symbols_fixture.h
tests_unit_image_store_test_SOURCES = tests/unit/image_store_test.c $(FIXTURE_READER)
tests_unit_image_store_test_LDADD = $(UNIT_LIBS)
tests_unit_firmware_test_SOURCES = tests/unit/firmware_test.c $(FIXTURE_READER)
tests_unit_firmware_test_LDADD = $(UNIT_LIBS)
tests_unit_hotspots_test_SOURCES = tests/unit/hotspots_test.c $(FIXTURE_READER)
tests_unit_hotspots_test_LDADD = $(UNIT_LIBS)
tests_unit_names_test_SOURCES = tests/unit/names_test.c $(FIXTURE_READER)
tests_unit_names_test_LDADD = $(UNIT_LIBS)
tests_unit_source_text_test_SOURCES = tests/unit/source_text_test.c $(FIXTURE_READER)
tests_unit_source_text_test_LDADD = $(UNIT_LIBS)
endif

include tests/unit/code.mk
include tests/unit/damage.mk
