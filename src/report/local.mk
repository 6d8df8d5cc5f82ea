libitmtop_a_SOURCES += \
	src/report/json_report.c \
	src/report/report.h \
	src/report/text_report.c
