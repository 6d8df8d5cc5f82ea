libitmtop_a_SOURCES +=
