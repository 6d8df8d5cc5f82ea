libitmtop_a_SOURCES += \
	src/listing/exception_listing.c \
	src/listing/graph.c src/listing/graph.h \
	src/listing/listing.c src/listing/listing.h \
	src/listing/port_listing.c \
	src/listing/sample_history.c src/listing/sample_history.h
