TESTS += tests/board/kernels_test.sh
EXTRA_DIST += tests/board/kernels_test.sh tests/fixtures/kernels/firmware.c tests/fixtures/kernels/layouts.h
