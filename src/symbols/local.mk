libitmtop_a_SOURCES += \
	src/report/hotspots.c src/report/hotspots.h \
	src/report/names.c src/report/names.h \
	src/symbols/catalog.c src/symbols/catalog.h \
	src/symbols/code_map.c src/symbols/code_map.h \
	src/symbols/disassembly.c src/symbols/disassembly.h \
	src/symbols/demangle.c src/symbols/demangle.h \
	src/symbols/elf_file.c src/symbols/elf_file.h \
	src/symbols/firmware.c src/symbols/firmware.h \
	src/symbols/line_reader.c src/symbols/line_reader.h \
	src/symbols/source_text.c src/symbols/source_text.h \
	src/symbols/string_pool.c src/symbols/string_pool.h \
	src/symbols/symbol_table.c src/symbols/symbol_table.h \
	src/symbols/vector_table.c src/symbols/vector_table.h \
	src/symbols/whole_file.c src/symbols/whole_file.h
