libitmtop_a_SOURCES += \
	src/session/chronicle.c src/session/chronicle.h \
	src/session/elf_watch.c src/session/elf_watch.h \
	src/session/handover.c src/session/handover.h \
	src/session/pipeline.c src/session/pipeline.h \
	src/session/pipeline_evidence.c \
	src/session/pipeline_publish.c \
	src/session/pipeline_range.c \
	src/session/pipeline_state.h \
	src/session/pipeline_steps.c \
	src/session/player.c src/session/player.h \
	src/session/scout.c src/session/scout.h \
	src/session/session.c src/session/session.h \
	src/session/session_controls.c \
	src/session/session_state.h \
	src/session/snapshot_file.c src/session/snapshot_file.h \
	src/session/trigger_names.c src/session/trigger_names.h \
	src/session/trigger.c src/session/trigger.h \
	src/session/verdict.c src/session/verdict.h
