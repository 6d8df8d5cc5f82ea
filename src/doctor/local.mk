libitmtop_a_SOURCES += \
	src/doctor/checklist.c src/doctor/checklist.h \
	src/doctor/doctor_target.c src/doctor/doctor_target.h \
	src/doctor/doctor_trace.c src/doctor/doctor_trace.h
