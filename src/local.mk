libitmtop_a_SOURCES += \
	src/cmd/command.c src/cmd/command.h \
	src/cmd/decode.c \
	src/cmd/doctor.c \
	src/cmd/doctor_chart.c src/cmd/doctor_chart.h \
	src/cmd/doctor_target.c src/cmd/doctor_target.h \
	src/cmd/doctor_trace.c src/cmd/doctor_trace.h \
	src/cmd/export.c src/cmd/export_raw.c src/cmd/export_state.h \
	src/cmd/graph.c src/cmd/graph_options.c src/cmd/graph_options.h \
	src/cmd/listing_options.c src/cmd/listing_options.h \
	src/cmd/input_options.c src/cmd/input_options.h \
	src/cmd/options.c src/cmd/options.h \
	src/cmd/output_options.c src/cmd/output_options.h \
	src/cmd/ports.c \
	src/cmd/progress.c src/cmd/progress.h \
	src/cmd/report.c \
	src/cmd/run.c src/cmd/run.h \
	src/cmd/samples.c \
	src/cmd/setup.c \
	src/cmd/setup_dialects.c \
	src/cmd/setup_plan.c src/cmd/setup_plan.h \
	src/cmd/setup_script.c src/cmd/setup_script.h \
	src/cmd/stream.c src/cmd/stream.h \
	src/cmd/target_options.c src/cmd/target_options.h \
	src/cmd/watch_options.c src/cmd/watch_options.h \
	src/cmd/top.c \
	src/cmd/whole_input.c src/cmd/whole_input.h \
	src/profile/details.c \
	src/profile/diagnostics.c src/profile/diagnostics.h \
	src/profile/figure.h \
	src/profile/figures.c src/profile/figures.h \
	src/profile/histogram.c src/profile/histogram.h \
	src/profile/measurements.c src/profile/measurements.h \
	src/profile/profile.c src/profile/profile.h \
	src/profile/profile_state.h \
	src/profile/profile_steps.c \
	src/profile/profile_tasks.c \
	src/profile/publisher.h \
	src/profile/retime.c \
	src/profile/sample_table.c src/profile/sample_table.h \
	src/profile/scaled_total.c src/profile/scaled_total.h \
	src/profile/snapshot.c src/profile/snapshot.h \
	src/profile/step.c src/profile/step.h \
	src/profile/tally.c src/profile/tally.h \
	src/profile/task_roster.c src/profile/task_roster.h \
	src/profile/value.c src/profile/value.h \
	src/report/call_summary.c src/report/call_summary.h \
	src/report/exception_listing.c src/report/exception_listing.h \
	src/report/format.c src/report/format.h \
	src/report/hot_calls.c src/report/hot_calls.h \
	src/report/hot_places.c src/report/hot_places.h \
	src/report/json_fields.h \
	src/report/json_measurements.c src/report/json_measurements.h \
	src/report/json_report.c src/report/json_report.h \
	src/report/json_stream.c src/report/json_stream.h \
	src/report/json_watch.c src/report/json_watch.h \
	src/report/text_watch.c src/report/text_watch.h \
	src/report/watch_words.c src/report/watch_words.h \
	src/report/json_lines.c src/report/json_lines.h \
	src/report/listing.c src/report/listing.h \
	src/report/losses.c src/report/losses.h \
	src/report/sample_history.c src/report/sample_history.h \
	src/report/selection.c src/report/selection.h \
	src/report/sink.h \
	src/report/graph.c src/report/graph.h \
	src/report/text_measurements.c src/report/text_measurements.h \
	src/report/text_report.c src/report/text_report.h \
	src/report/text_table.c src/report/text_table.h \
	src/report/uncertainty.c src/report/uncertainty.h \
	src/saved/shape.c src/saved/shape.h \
	src/saved/shapes.c src/saved/shapes.h \
	src/saved/snapshot_codec.c src/saved/snapshot_codec.h \
	src/session/chronicle.c src/session/chronicle.h \
	src/session/elf_watch.c src/session/elf_watch.h \
	src/session/handover.c src/session/handover.h \
	src/session/pipeline.c src/session/pipeline.h \
	src/session/pipeline_publish.c \
	src/session/pipeline_range.c \
	src/session/pipeline_state.h \
	src/session/pipeline_steps.c \
	src/session/player.c src/session/player.h \
	src/session/scout.c src/session/scout.h \
	src/session/session.c src/session/session.h \
	src/session/session_controls.c \
	src/session/session_state.h \
	src/session/snapshot_file.c src/session/snapshot_file.h \
	src/session/trigger.c src/session/trigger.h \
	src/session/verdict.c src/session/verdict.h \
	src/symbols/facts.c src/symbols/facts.h \
	src/timeline/console.c src/timeline/console.h \
	src/timeline/keeper.c src/timeline/keeper.h \
	src/timeline/query.c src/timeline/query.h \
	src/timeline/strip.c src/timeline/strip.h \
	src/timeline/timeline.c src/timeline/timeline.h \
	src/timeline/walk.c src/timeline/walk.h \
	src/trace/align.c src/trace/align.h \
	src/trace/decoder.c src/trace/decoder.h \
	src/trace/detect.c src/trace/detect.h \
	src/trace/event.h \
	src/trace/frames.c src/trace/frames.h \
	src/trace/oflow.c src/trace/oflow.h \
	src/trace/packet.c src/trace/packet.h \
	src/trace/pairs.c src/trace/pairs.h \
	src/trace/streams.h \
	src/trace/tpiu.c src/trace/tpiu.h \
	src/util/signals.c src/util/signals.h \
	src/util/text.c src/util/text.h \
	src/util/units.c src/util/units.h \
	src/util/wire.c src/util/wire.h

libitmtop_a_SOURCES += \
	src/check/edges.c src/check/edges.h \
	src/check/evidence.c src/check/evidence.h \
	src/check/finding.c src/check/finding.h \
	src/check/output.h src/check/output_json.c src/check/output_text.c \
	src/check/rule.c src/check/rule.h \
	src/check/subject.c src/check/subject.h \
	src/cmd/check.c src/cmd/check_options.c src/cmd/check_options.h

libitmtop_a_SOURCES += \
	src/cmd/diff.c src/cmd/diff_options.c src/cmd/diff_options.h \
	src/diff/difference.c src/diff/difference.h \
	src/diff/noise.c src/diff/noise.h \
	src/diff/output.h src/diff/output_json.c src/diff/output_text.c \
	src/diff/side.c src/diff/side.h
