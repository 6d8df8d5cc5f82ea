libitmtop_a_SOURCES += \
	probe/setup/clock_meter.c probe/setup/clock_meter.h \
	probe/setup/recipe.c probe/setup/recipe.h \
	probe/setup/reset_marker.c probe/setup/reset_marker.h \
	probe/setup/target.c probe/setup/target.h \
	probe/setup/target_attach.c
