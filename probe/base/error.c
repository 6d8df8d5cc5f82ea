#include "probe/base/error.h"

#include "probe/base/system.h"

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
    struct errno_text result = {"unknown error"};
    system_describe_error(number, result.text, sizeof result.text);
    return result;
}
