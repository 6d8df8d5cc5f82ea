TESTS += tests/board/openocd_test.sh
EXTRA_DIST += tests/board/openocd_test.sh
