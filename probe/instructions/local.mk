libitmtop_a_SOURCES += \
	probe/instructions/etm_buffer.c probe/instructions/etm_buffer.h \
	probe/instructions/etm_unit.c probe/instructions/etm_unit.h \
	probe/instructions/instruction_tracer.c probe/instructions/instruction_tracer.h \
	probe/instructions/mtb.c probe/instructions/mtb.h
