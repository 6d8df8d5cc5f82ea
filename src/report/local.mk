libitmtop_a_SOURCES += \
	src/report/call_summary.c src/report/call_summary.h \
	src/report/exception_listing.c src/report/exception_listing.h \
	src/report/format.c src/report/format.h \
	src/report/graph.c src/report/graph.h \
	src/report/hot_calls.c src/report/hot_calls.h \
	src/report/hot_places.c src/report/hot_places.h \
	src/report/json_fields.h \
	src/report/json_lines.c src/report/json_lines.h \
	src/report/json_measurements.c src/report/json_measurements.h \
	src/report/json_report.c src/report/json_report.h \
	src/report/json_stream.c src/report/json_stream.h \
	src/report/json_watch.c src/report/json_watch.h \
	src/report/listing.c src/report/listing.h \
	src/report/losses.c src/report/losses.h \
	src/report/sample_history.c src/report/sample_history.h \
	src/report/share_words.c src/report/share_words.h \
	src/report/selection.c src/report/selection.h \
	src/report/sink.h \
	src/report/text_measurements.c src/report/text_measurements.h \
	src/report/text_report.c src/report/text_report.h \
	src/report/text_table.c src/report/text_table.h \
	src/report/text_watch.c src/report/text_watch.h \
	src/report/derived.c src/report/derived.h \
	src/report/watch_words.c src/report/watch_words.h
