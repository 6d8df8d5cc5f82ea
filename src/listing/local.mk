libitmtop_a_SOURCES += \
	src/listing/exception_listing.c \
	src/listing/graph.c src/listing/graph.h \
	src/listing/instruction_counts.c src/listing/instruction_counts.h \
	src/listing/instruction_listing.c src/listing/instruction_listing.h \
	src/listing/listing.c src/listing/listing.h \
	src/listing/port_listing.c \
	src/listing/rtt_listing.c \
	src/listing/sample_history.c src/listing/sample_history.h
