libitmtop_a_SOURCES += \
	src/report/hotspots.c src/report/hotspots.h \
	src/report/names.c src/report/names.h \
	src/session/elf_check.c src/session/elf_check.h \
	src/symbols/catalog.c src/symbols/catalog.h \
	src/symbols/chip_names.c src/symbols/chip_names.h \
	src/symbols/code_map.c src/symbols/code_map.h \
	src/symbols/demangle.c src/symbols/demangle.h \
	src/symbols/disassembly.c src/symbols/disassembly.h \
	src/symbols/elf_file.c src/symbols/elf_file.h \
	src/symbols/encoding.c src/symbols/encoding.h \
	src/symbols/firmware.c src/symbols/firmware.h \
	src/symbols/fit.c src/symbols/fit.h \
	src/symbols/growing.h \
	src/symbols/kernels.c src/symbols/kernels.h \
	src/symbols/layout.h \
	src/symbols/line_reader.c src/symbols/line_reader.h \
	src/symbols/line_reader_bfd.c \
	src/symbols/line_table.c src/symbols/line_table.h \
	src/symbols/source_index.c src/symbols/source_index.h \
	src/symbols/source_search.c src/symbols/source_search.h \
	src/symbols/source_text.c src/symbols/source_text.h \
	src/symbols/string_pool.c src/symbols/string_pool.h \
	src/symbols/svd.h \
	src/symbols/symbol_table.c src/symbols/symbol_table.h \
	src/symbols/thumb.c src/symbols/thumb.h \
	src/symbols/variables.c src/symbols/variables.h \
	src/symbols/vector_table.c src/symbols/vector_table.h \
	src/symbols/watches.c src/symbols/watches.h \
	src/symbols/whole_file.c src/symbols/whole_file.h

if HAVE_DW
libitmtop_a_SOURCES += src/symbols/debug_info.c src/symbols/debug_info.h src/symbols/layout.c
else
libitmtop_a_SOURCES += src/symbols/layout_absent.c
endif

if HAVE_EXPAT
libitmtop_a_SOURCES += src/symbols/svd.c
else
libitmtop_a_SOURCES += src/symbols/svd_absent.c
endif
