check_PROGRAMS += tests/cli/list-frames tests/cli/list-instructions

CLI_TESTS = \
	tests/cli/recording_test.sh \
	tests/cli/toolchains_test.sh \
	tests/cli/check_test.sh \
	tests/cli/export_test.sh \
	tests/cli/ctf_test.sh \
	tests/cli/diff_test.sh \
	tests/cli/sources_test.sh \
	tests/cli/saved_files_test.sh \
	tests/cli/reload_test.sh \
	tests/cli/captures_test.sh \
	tests/cli/completion_test.sh \
	tests/cli/damaged_elf_test.sh \
	tests/cli/demo_test.sh \
	tests/cli/layers_test.sh \
	tests/cli/listings_test.sh \
	tests/cli/manual_test.sh \
	tests/cli/marks_test.sh \
	tests/cli/monitor_test.sh \
	tests/cli/naming_test.sh \
	tests/cli/report_test.sh \
	tests/cli/stale_elf_test.sh \
	tests/cli/trigger_test.sh \
	tests/cli/usage_test.sh
TESTS += $(CLI_TESTS)
THREADED_TESTS += tests/cli/recording_test.sh tests/cli/reload_test.sh tests/cli/report_test.sh tests/cli/sources_test.sh
EXTRA_DIST += $(CLI_TESTS) tests/cli/compare_frames.py tests/cli/naming.sh tests/cli/read_ctf.py tests/cli/read_pftrace.py tests/cli/write_recording.py \
	tests/cli/write_monitored.py
