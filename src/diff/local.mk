libitmtop_a_SOURCES += \
	src/diff/apportion.c src/diff/apportion.h \
	src/diff/caller_changes.c src/diff/caller_changes.h \
	src/diff/difference.c src/diff/difference.h \
	src/diff/noise.c src/diff/noise.h \
	src/diff/output_json.c \
	src/diff/output_text.c \
	src/diff/ranks.c src/diff/ranks.h \
	src/diff/renewal.c src/diff/renewal.h \
	src/diff/series.c src/diff/series.h \
	src/diff/side.c src/diff/side.h \
	src/diff/state_changes.c src/diff/state_changes.h \
	src/diff/timed_noise.c src/diff/timed_noise.h \
	src/diff/stretches.c src/diff/stretches.h
