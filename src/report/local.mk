libitmtop_a_SOURCES += \
	src/report/json_measurements.c src/report/json_measurements.h \
	src/report/json_report.c src/report/json_report.h \
	src/report/json_watch.c src/report/json_watch.h \
	src/report/text_measurements.c src/report/text_measurements.h \
	src/report/text_report.c src/report/text_report.h \
	src/report/text_watch.c src/report/text_watch.h
