libitmtop_a_SOURCES += \
	src/elf/abstract_core.c src/elf/abstract_core.h \
	src/elf/async_calls.c src/elf/async_calls.h \
	src/elf/async_tasks.c src/elf/async_tasks.h \
	src/elf/call_graph.c src/elf/call_graph.h \
	src/elf/debug_info.c src/elf/debug_info.h \
	src/elf/demangle.c src/elf/demangle.h \
	src/elf/disassembly.c src/elf/disassembly.h \
	src/elf/dispatch.c src/elf/dispatch.h \
	src/elf/dwarf_types.h \
	src/elf/elf_file.c src/elf/elf_file.h \
	src/elf/file_label.c src/elf/file_label.h \
	src/elf/firmware.c src/elf/firmware.h \
	src/elf/fit.c src/elf/fit.h \
	src/elf/frame_analysis.c src/elf/frame_analysis.h \
	src/elf/frame_rules.h \
	src/elf/frame_table.c src/elf/frame_table.h \
	src/elf/function_flow.c src/elf/function_flow.h \
	src/elf/handler_check.c src/elf/handler_check.h \
	src/elf/hex_file.c src/elf/hex_file.h \
	src/elf/layout.c src/elf/layout.h \
	src/elf/libbfd.c src/elf/libbfd.h \
	src/elf/static_objects.c src/elf/static_objects.h \
	src/elf/string_pool.c src/elf/string_pool.h \
	src/elf/svd.c src/elf/svd.h \
	src/elf/symbol_table.c src/elf/symbol_table.h \
	src/elf/thumb.h \
	src/elf/thumb_decode.c src/elf/thumb_decode.h \
	src/elf/unmasking.c src/elf/unmasking.h \
	src/elf/unwind.c src/elf/unwind.h \
	src/elf/variable_search.c src/elf/variable_search.h \
	src/elf/variables.c src/elf/variables.h \
	src/elf/vector_table.c src/elf/vector_table.h
