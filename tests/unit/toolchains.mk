check_PROGRAMS += tests/cli/list-frames tests/cli/list-instructions
tests_cli_list_frames_SOURCES = tests/cli/list-frames.c
tests_cli_list_instructions_SOURCES = tests/cli/list-instructions.c
TESTS += tests/cli/damaged_elf_test.sh tests/cli/toolchains_test.sh
EXTRA_DIST += \
	tests/cli/damaged_elf_test.sh tests/fixtures/damaged.S \
	tests/cli/compare_frames.py tests/cli/toolchains_test.sh \
	tests/fixtures/optimised.c tests/fixtures/optimised.h tests/fixtures/optimised.ld tests/fixtures/optimised-other.c \
	tests/fixtures/armv8m.s tests/fixtures/stabs.s tests/fixtures/vendor-marks.s \
	tests/bench/screen.py
