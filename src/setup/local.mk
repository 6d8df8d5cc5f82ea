libitmtop_a_SOURCES += \
	src/setup/setup.h \
	src/setup/setup_plan.c \
	src/setup/setup_script.c \
	src/setup/setup_target.c
