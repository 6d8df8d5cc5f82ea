if HAVE_CMOCKA
check_LIBRARIES += tests/unit/libunit.a
tests_unit_libunit_a_SOURCES = \
	tests/unit/chip_sheets.c tests/unit/chip_sheets.h \
	tests/unit/damage_trials.c tests/unit/damage_trials.h \
	tests/unit/marks.c tests/unit/marks.h \
	tests/unit/moments.c tests/unit/moments.h \
	tests/unit/symbols_fixture.c tests/unit/symbols_fixture.h
UNIT_LIBS = tests/unit/libunit.a $(SCENARIO_LIBS) $(CMOCKA_LIBS)

UNIT_TESTS = \
	tests/unit/frames_test \
	tests/unit/lasting_damage_test \
	tests/unit/profile_test \
	tests/unit/timebase_test \
	tests/unit/witness_test \
	tests/unit/recording_test \
	tests/unit/reader_test \
	tests/unit/adiv6_test \
	tests/unit/build_remap_test \
	tests/unit/chips_test \
	tests/unit/clock_meter_test \
	tests/unit/cmsis_dap_test \
	tests/unit/console_test \
	tests/unit/core_search_test \
	tests/unit/dispatch_test \
	tests/unit/elf_check_test \
	tests/unit/elf_watch_test \
	tests/unit/fault_log_test \
	tests/unit/feed_test \
	tests/unit/finding_test \
	tests/unit/firmware_test \
	tests/unit/handler_check_test \
	tests/unit/handler_test \
	tests/unit/histogram_test \
	tests/unit/hotspots_test \
	tests/unit/image_store_test \
	tests/unit/instruments_test \
	tests/unit/jlink_test \
	tests/unit/kernel_log_test \
	tests/unit/kernel_reader_test \
	tests/unit/lateness_test \
	tests/unit/live_profile_test \
	tests/unit/message_test \
	tests/unit/metrics_test \
	tests/unit/monitor_sums_test \
	tests/unit/names_test \
	tests/unit/noise_test \
	tests/unit/packet_test \
	tests/unit/player_test \
	tests/unit/raw_swd_test \
	tests/unit/receivers_test \
	tests/unit/ring_test \
	tests/unit/rule_test \
	tests/unit/saved_test \
	tests/unit/serial_port_test \
	tests/unit/shares_test \
	tests/unit/short_name_test \
	tests/unit/source_search_test \
	tests/unit/source_text_test \
	tests/unit/stall_test \
	tests/unit/stlink_test \
	tests/unit/target_jobs_test \
	tests/unit/target_test \
	tests/unit/task_figures_test \
	tests/unit/tcl_test \
	tests/unit/text_test \
	tests/unit/timed_test \
	tests/unit/timeline_test \
	tests/unit/trace_route_test \
	tests/unit/trigger_test \
	tests/unit/turns_test \
	tests/unit/ui_comparison_test \
	tests/unit/ui_grouping_test \
	tests/unit/ui_keys_test \
	tests/unit/ui_layout_test \
	tests/unit/ui_outline_test \
	tests/unit/ui_views_test \
	tests/unit/ui_widgets_test \
	tests/unit/variable_search_test \
	tests/unit/waits_test \
	tests/unit/watch_test \
	tests/unit/wrap_test
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
THREADED_TESTS += \
	tests/unit/feed_test \
	tests/unit/image_store_test \
	tests/unit/message_test \
	tests/unit/player_test \
	tests/unit/reader_test \
	tests/unit/receivers_test \
	tests/unit/recording_test \
	tests/unit/ring_test \
	tests/unit/source_search_test

tests_unit_adiv6_test_LDADD = $(UNIT_LIBS)
tests_unit_build_remap_test_LDADD = $(UNIT_LIBS)
tests_unit_chips_test_LDADD = $(UNIT_LIBS)
tests_unit_clock_meter_test_LDADD = $(UNIT_LIBS)
tests_unit_cmsis_dap_test_LDADD = $(UNIT_LIBS)
tests_unit_console_test_LDADD = $(UNIT_LIBS)
tests_unit_core_search_test_LDADD = $(UNIT_LIBS)
tests_unit_dispatch_test_LDADD = $(UNIT_LIBS)
tests_unit_elf_check_test_LDADD = $(UNIT_LIBS)
tests_unit_elf_watch_test_LDADD = $(UNIT_LIBS)
tests_unit_fault_log_test_LDADD = $(UNIT_LIBS)
tests_unit_feed_test_LDADD = $(UNIT_LIBS)
tests_unit_finding_test_LDADD = $(UNIT_LIBS)
tests_unit_firmware_test_LDADD = $(UNIT_LIBS)
tests_unit_frames_test_LDADD = $(UNIT_LIBS)
tests_unit_handler_check_test_LDADD = $(UNIT_LIBS)
tests_unit_handler_test_LDADD = $(UNIT_LIBS)
tests_unit_histogram_test_LDADD = $(UNIT_LIBS)
tests_unit_hotspots_test_LDADD = $(UNIT_LIBS)
tests_unit_image_store_test_LDADD = $(UNIT_LIBS)
tests_unit_instruments_test_LDADD = $(UNIT_LIBS)
tests_unit_jlink_test_LDADD = $(UNIT_LIBS)
tests_unit_lasting_damage_test_LDADD = $(UNIT_LIBS)
tests_unit_kernel_log_test_LDADD = $(UNIT_LIBS)
tests_unit_kernel_reader_test_LDADD = $(UNIT_LIBS)
tests_unit_lateness_test_LDADD = $(UNIT_LIBS)
tests_unit_live_profile_test_LDADD = $(UNIT_LIBS)
tests_unit_message_test_LDADD = $(UNIT_LIBS)
tests_unit_metrics_test_LDADD = $(UNIT_LIBS)
tests_unit_monitor_sums_test_LDADD = $(UNIT_LIBS)
tests_unit_names_test_LDADD = $(UNIT_LIBS)
tests_unit_noise_test_LDADD = $(UNIT_LIBS)
tests_unit_packet_test_LDADD = $(UNIT_LIBS)
tests_unit_player_test_LDADD = $(UNIT_LIBS)
tests_unit_profile_test_LDADD = $(UNIT_LIBS)
tests_unit_raw_swd_test_LDADD = $(UNIT_LIBS)
tests_unit_reader_test_LDADD = $(UNIT_LIBS)
tests_unit_receivers_test_LDADD = $(UNIT_LIBS)
tests_unit_recording_test_LDADD = $(UNIT_LIBS)
tests_unit_ring_test_LDADD = $(UNIT_LIBS)
tests_unit_rule_test_LDADD = $(UNIT_LIBS)
tests_unit_saved_test_LDADD = $(UNIT_LIBS)
tests_unit_serial_port_test_LDADD = $(UNIT_LIBS)
tests_unit_shares_test_LDADD = $(UNIT_LIBS)
tests_unit_short_name_test_LDADD = $(UNIT_LIBS)
tests_unit_source_search_test_LDADD = $(UNIT_LIBS)
tests_unit_source_text_test_LDADD = $(UNIT_LIBS)
tests_unit_stall_test_LDADD = $(UNIT_LIBS)
tests_unit_stlink_test_LDADD = $(UNIT_LIBS)
tests_unit_target_jobs_test_LDADD = $(UNIT_LIBS)
tests_unit_target_test_LDADD = $(UNIT_LIBS)
tests_unit_task_figures_test_LDADD = $(UNIT_LIBS)
tests_unit_tcl_test_LDADD = $(UNIT_LIBS)
tests_unit_text_test_LDADD = $(UNIT_LIBS)
tests_unit_timebase_test_LDADD = $(UNIT_LIBS)
tests_unit_timed_test_LDADD = $(UNIT_LIBS)
tests_unit_timeline_test_LDADD = $(UNIT_LIBS)
tests_unit_trace_route_test_LDADD = $(UNIT_LIBS)
tests_unit_trigger_test_LDADD = $(UNIT_LIBS)
tests_unit_turns_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_comparison_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_grouping_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_keys_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_layout_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_outline_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_views_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_widgets_test_LDADD = $(UNIT_LIBS)
tests_unit_variable_search_test_LDADD = $(UNIT_LIBS)
tests_unit_waits_test_LDADD = $(UNIT_LIBS)
tests_unit_watch_test_LDADD = $(UNIT_LIBS)
tests_unit_witness_test_LDADD = $(UNIT_LIBS)
tests_unit_wrap_test_LDADD = $(UNIT_LIBS)

# These have stand-ins for some functions.
tests_unit_clock_meter_test_LDFLAGS = -Wl,--wrap=host_now_ns,--wrap=host_sleep_ns
tests_unit_receivers_test_LDFLAGS = -Wl,--wrap=tcflush
tests_unit_stall_test_LDFLAGS = -Wl,--wrap=host_now_ns
tests_unit_wrap_test_LDFLAGS = -Wl,--wrap=host_now_ns
USB_SCRIPT_SOURCES = tests/unit/scripted_probe.h tests/unit/usb_script.c tests/unit/usb_script.h
tests_unit_cmsis_dap_test_SOURCES = tests/unit/cmsis_dap_test.c $(USB_SCRIPT_SOURCES)
tests_unit_jlink_test_SOURCES = tests/unit/jlink_test.c $(USB_SCRIPT_SOURCES)
tests_unit_stlink_test_SOURCES = tests/unit/stlink_test.c $(USB_SCRIPT_SOURCES)

if HAVE_UNICORN
BOARD_UNIT_TESTS = tests/unit/board_monitor_test tests/unit/fault_status_test tests/unit/unwind_test
RIG_UNIT_TESTS += tests/unit/board_core_test tests/unit/board_debug_test tests/unit/board_trace_test
BOARD_BENCH = tests/unit/board_bench.c tests/unit/board_bench.h
check_PROGRAMS += $(BOARD_UNIT_TESTS)
EXTRA_PROGRAMS += $(RIG_UNIT_TESTS)
TESTS += $(BOARD_UNIT_TESTS)
tests_unit_board_core_test_SOURCES = tests/unit/board_core_test.c $(BOARD_BENCH)
tests_unit_board_core_test_LDADD = $(BOARD_LIBS) $(UNIT_LIBS)
tests_unit_board_debug_test_SOURCES = tests/unit/board_debug_test.c $(BOARD_BENCH)
tests_unit_board_debug_test_LDADD = $(BOARD_LIBS) $(UNIT_LIBS)
tests_unit_board_monitor_test_SOURCES = tests/unit/board_monitor_test.c $(BOARD_BENCH)
tests_unit_board_monitor_test_LDADD = $(BOARD_LIBS) $(UNIT_LIBS)
tests_unit_board_trace_test_SOURCES = tests/unit/board_trace_test.c $(BOARD_BENCH)
tests_unit_board_trace_test_LDADD = $(BOARD_LIBS) $(UNIT_LIBS)
tests_unit_fault_status_test_SOURCES = tests/unit/fault_status_test.c $(BOARD_BENCH)
tests_unit_fault_status_test_LDADD = $(BOARD_LIBS) $(UNIT_LIBS)
tests_unit_unwind_test_LDADD = $(UNICORN_LIBS) $(UNIT_LIBS)
endif
endif
