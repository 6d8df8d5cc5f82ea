libitmtop_a_SOURCES += \
	probe/record/encoding.h \
	probe/record/feed.c probe/record/feed.h \
	probe/record/firmware_info.h \
	probe/record/image.c probe/record/image.h \
	probe/record/polled.c probe/record/polled.h \
	probe/record/reader_options.h \
	probe/record/record.c probe/record/record.h \
	probe/record/request.c probe/record/request.h \
	probe/record/ring.c probe/record/ring.h \
	probe/record/settings.c probe/record/settings.h \
	probe/record/watched.c probe/record/watched.h
