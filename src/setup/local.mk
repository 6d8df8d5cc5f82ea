libitmtop_a_SOURCES += \
	src/setup/setup_dialects.c \
	src/setup/setup_plan.c src/setup/setup_plan.h \
	src/setup/setup_script.c src/setup/setup_script.h
