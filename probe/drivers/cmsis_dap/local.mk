libitmtop_a_SOURCES += \
	probe/drivers/cmsis_dap/cmsis_dap.c probe/drivers/cmsis_dap/cmsis_dap.h \
	probe/drivers/cmsis_dap/orbtrace.c
