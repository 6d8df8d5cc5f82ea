libitmtop_a_SOURCES += \
	src/log/defmt_frame.c src/log/defmt_frame.h \
	src/log/defmt_table.c src/log/defmt_table.h \
	src/log/defmt_values.c src/log/defmt_values.h \
	src/log/log_text.c src/log/log_text.h
