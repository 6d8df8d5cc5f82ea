if HAVE_CMOCKA
check_PROGRAMS += tests/unit/ui_layout_test tests/unit/ui_views_test tests/unit/ui_widgets_test
TESTS += tests/unit/ui_layout_test tests/unit/ui_views_test tests/unit/ui_widgets_test
tests_unit_ui_layout_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_widgets_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_views_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/unit/ui_comparison_test
TESTS += tests/unit/ui_comparison_test
tests_unit_ui_comparison_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/unit/ui_keys_test
TESTS += tests/unit/ui_keys_test
tests_unit_ui_keys_test_LDADD = $(UNIT_LIBS)
check_PROGRAMS += tests/unit/ui_grouping_test tests/unit/ui_outline_test
TESTS += tests/unit/ui_grouping_test tests/unit/ui_outline_test
tests_unit_ui_grouping_test_SOURCES = tests/unit/ui_grouping_test.c $(FIXTURE_READER)
tests_unit_ui_grouping_test_LDADD = $(UNIT_LIBS)
tests_unit_ui_outline_test_LDADD = $(UNIT_LIBS)
endif

SCREEN_TESTS = tests/screen/detail_test.sh \
	tests/screen/live_test.sh tests/screen/target_test.sh tests/screen/terminal_test.sh \
	tests/screen/views_test.sh
SCREEN_TESTS += tests/screen/feel_test.sh
SCREEN_TESTS += tests/screen/grouping_test.sh
SCREEN_TESTS += tests/screen/source_test.sh
SCREEN_TESTS += tests/screen/snapshots_test.sh tests/screen/sweep_test.sh tests/screen/timeline_test.sh
THREADED_TESTS += tests/screen/snapshots_test.sh
EXTRA_DIST += tests/fixtures/snapshot-1.itmtop tests/fixtures/snapshot-1.json
TESTS += $(SCREEN_TESTS)
EXTRA_DIST += $(SCREEN_TESTS) tests/screen/tmux.sh
