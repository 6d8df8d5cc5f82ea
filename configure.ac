AC_INIT([itmtop], [0.2.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the Debian package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the Debian package pkg-config])])

AC_CHECK_HEADER([mach-o/dyld.h])
AM_CONDITIONAL([MACOS], [test "$ac_cv_header_mach_o_dyld_h" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings"
WARNING_CFLAGS="$WARNING_CFLAGS -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

dnl Every missing package is named in one message, so that one apt command cures them all.
missing=
dnl ITMTOP_REQUIRE(PREFIX, MODULE, DEBIAN-PACKAGE)
AC_DEFUN([ITMTOP_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])

lacking=
dnl ITMTOP_OPTIONAL(PREFIX, MODULE, DEBIAN-PACKAGE, FEATURE)
AC_DEFUN([ITMTOP_OPTIONAL], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [build without $4])])
  have_$1=no
  AS_IF([test "$AS_TR_SH([with_$2])" != no], [PKG_CHECK_MODULES([$1], [$2], [have_$1=yes], [:])])
  AS_IF([test $have_$1 = yes], [AC_DEFINE([HAVE_$1], [1], [Define if $2 is present.])],
        [lacking="$lacking
  $4: install the Debian package $3"])
  AM_CONDITIONAL([HAVE_$1], [test $have_$1 = yes])])

ITMTOP_REQUIRE([ARCHIVE], [libarchive], [libarchive-dev])
ITMTOP_REQUIRE([CAPSTONE], [capstone], [libcapstone-dev])
ITMTOP_REQUIRE([CURSES], [ncursesw], [libncurses-dev])
ITMTOP_REQUIRE([DW], [libdw], [libdw-dev])
ITMTOP_REQUIRE([ELF], [libelf], [libelf-dev])
ITMTOP_REQUIRE([EXPAT], [expat], [libexpat1-dev])
ITMTOP_REQUIRE([JANSSON], [jansson], [libjansson-dev])
ITMTOP_REQUIRE([USB], [libusb-1.0], [libusb-1.0-0-dev])
ITMTOP_REQUIRE([ZSTD], [libzstd], [libzstd-dev])
ITMTOP_REQUIRE([ICU], [icu-i18n icu-uc], [libicu-dev])

AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])], [missing="$missing libcsv-dev"])

dnl The shared libbfd is named after one binutils release and vanishes with it, so the archive is linked.
AC_CACHE_CHECK([how to link libbfd], [itmtop_cv_bfd_libs], [
  itmtop_cv_bfd_libs=no
  saved_LIBS=$LIBS
  for libs in "-l:libbfd.a -l:libsframe.a -liberty -lz -lzstd -ldl" "-l:libbfd.a -liberty -lz -ldl"; do
    LIBS="$libs $saved_LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <bfd.h>]], [[bfd_init(); return !bfd_openr("", 0);]])],
                   [itmtop_cv_bfd_libs=$libs; break])
  done
  LIBS=$saved_LIBS])
AS_IF([test "$itmtop_cv_bfd_libs" = no], [missing="$missing binutils-dev libiberty-dev zlib1g-dev"])
AC_SUBST([BFD_LIBS], [$itmtop_cv_bfd_libs])

ITMTOP_OPTIONAL([BABELTRACE], [babeltrace2], [libbabeltrace2-dev], [CTF exports])
ITMTOP_OPTIONAL([CMOCKA], [cmocka], [libcmocka-dev], [the unit tests])
ITMTOP_OPTIONAL([UNICORN], [unicorn], [libunicorn-dev], [the virtual board])
ITMTOP_OPTIONAL([UMOCKDEV], [umockdev-1.0], [libumockdev-dev], [the virtual probes])

AS_IF([test -n "$missing"],
      [AC_MSG_ERROR([libraries are missing. Run ./bootstrap, or install these Debian packages:$missing])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AS_IF([test -n "$lacking"], [AC_MSG_WARN([left out of this build:$lacking])])
