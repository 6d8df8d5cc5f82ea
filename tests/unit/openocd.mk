TESTS += tests/board/openocd_test.sh
EXTRA_DIST += tests/board/openocd_test.sh

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/tcl_test
TESTS += tests/unit/tcl_test
tests_unit_tcl_test_LDADD = $(UNIT_LIBS)
endif
