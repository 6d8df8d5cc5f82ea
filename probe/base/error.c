#include "probe/base/error.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0)
static void fill(struct error *error, enum error_kind kind, const char *format, va_list arguments)
{
    /* Built apart, because an argument may be the message that it replaces. */
    struct error fresh = {.kind = kind};
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    *error = fresh;
}

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, ERROR_FAILED, format, arguments);
    va_end(arguments);
    return false;
}

bool error_usage(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, ERROR_USAGE, format, arguments);
    va_end(arguments);
    return false;
}

struct errno_text errno_text(int number)
{
    /* strerror_r() comes in two incompatible forms; strerror_l() in one. */
    struct errno_text result = {"unknown error"};
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain) {
        snprintf(result.text, sizeof result.text, "%s", strerror_l(number, plain));
        freelocale(plain);
    }
    return result;
}
