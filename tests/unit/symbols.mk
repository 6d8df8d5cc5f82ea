# Firmware for tests to read. Without an Arm compiler it is not made, and the tests that need it skip.
ARM_CC = arm-none-eabi-gcc
FIXTURE_SOURCE = $(abs_srcdir)/tests/fixtures
FIXTURE_FLAGS = -mcpu=cortex-m4 -mthumb -O1 -g -ffreestanding -nostdlib -T '$(FIXTURE_SOURCE)/firmware.ld'
# $(FIXTURE_IF) TOOL $(FIXTURE_THEN) COMMAND
FIXTURE_IF = $(AM_V_GEN)$(MKDIR_P) tests/fixtures; tool=
FIXTURE_THEN = ; command -v $$tool >/dev/null || { echo "$@ is left out: $$tool is missing"; exit 0; }; $$tool

FIXTURES = tests/fixtures/simple.elf
check_DATA = $(FIXTURES)
CLEANFILES += $(FIXTURES)
EXTRA_DIST += tests/fixtures/firmware.ld tests/fixtures/simple.c

tests/fixtures/simple.elf: tests/fixtures/simple.c tests/fixtures/firmware.ld
	$(FIXTURE_IF)$(ARM_CC) $(FIXTURE_THEN) $(FIXTURE_FLAGS) -o $@ '$(FIXTURE_SOURCE)/simple.c'
