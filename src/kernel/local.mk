libitmtop_a_SOURCES += \
	src/kernel/c_runtime.c src/kernel/c_runtime.h \
	src/kernel/async_rust.c src/kernel/async_rust.h \
	src/kernel/chibios.c \
	src/kernel/fault_fit.c src/kernel/fault_fit.h \
	src/kernel/fault_frame.c src/kernel/fault_frame.h \
	src/kernel/firmware_info.c src/kernel/firmware_info.h \
	src/kernel/freertos.c \
	src/kernel/kernel_image.c src/kernel/kernel_image.h \
	src/kernel/kernel_type.h \
	src/kernel/kernels.c src/kernel/kernels.h \
	src/kernel/live_kernel.c src/kernel/live_kernel.h \
	src/kernel/nuttx.c \
	src/kernel/rtx5.c \
	src/kernel/sampled_stack.c src/kernel/sampled_stack.h \
	src/kernel/saved_context.c src/kernel/saved_context.h \
	src/kernel/small_kernels.c \
	src/kernel/task_members.c src/kernel/task_members.h \
	src/kernel/threadx.c \
	src/kernel/timing_plan.c src/kernel/timing_plan.h \
	src/kernel/watches.c src/kernel/watches.h \
	src/kernel/zephyr.c
