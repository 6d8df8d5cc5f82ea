libitmtop_a_SOURCES += \
	src/check/call_times.c src/check/call_times.h src/check/called.c src/check/called.h \
	src/check/evidence.c src/check/evidence.h \
	src/check/finding.c src/check/finding.h \
	src/check/output.c \
	src/check/partial_runs.c src/check/partial_runs.h \
	src/check/rule.c src/check/rule.h \
	src/check/state_rules.c src/check/state_rules.h \
	src/check/rule_file.c \
	src/check/subject.c src/check/subject.h
