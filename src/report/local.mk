libitmtop_a_SOURCES += \
	src/report/fault_report.c \
	src/report/json_report.c \
	src/report/kernel_report.c \
	src/report/late_report.c src/report/late_report.h \
	src/report/report.h \
	src/report/stack_report.c src/report/stack_report.h \
	src/report/text_report.c \
	src/report/wake_report.c src/report/wake_report.h
