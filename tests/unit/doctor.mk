DOCTOR_TESTS = tests/board/doctor_test.sh tests/board/setup_command_test.sh
TESTS += $(DOCTOR_TESTS)
EXTRA_DIST += $(DOCTOR_TESTS)
