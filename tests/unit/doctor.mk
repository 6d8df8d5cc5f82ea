libitmtop_a_SOURCES += \
	src/cmd/doctor.c \
	src/cmd/doctor_chart.c src/cmd/doctor_chart.h \
	src/cmd/doctor_target.c src/cmd/doctor_target.h \
	src/cmd/doctor_trace.c src/cmd/doctor_trace.h \
	src/cmd/setup.c \
	src/cmd/setup_dialects.c \
	src/cmd/setup_plan.c src/cmd/setup_plan.h \
	src/cmd/setup_script.c src/cmd/setup_script.h

DOCTOR_TESTS = tests/board/doctor_test.sh tests/board/setup_command_test.sh
TESTS += $(DOCTOR_TESTS)
EXTRA_DIST += $(DOCTOR_TESTS)
