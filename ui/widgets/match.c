#include "ui/widgets/match.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* Steps past a character. A byte that begins none is negative, and so equals only itself. */
static long next_folded(const char **text)
{
    wchar_t character;
    mbstate_t state = {0};
    const size_t available = strnlen(*text, MB_CUR_MAX);
    const size_t length = mbrtowc(&character, *text, available, &state);
    if (length > available)
        return -(long)(unsigned char)*(*text)++;
    *text += length;
    return (long)towlower((wint_t)character);
}

static bool starts_with(const char *text, const char *part)
{
    while (*part)
        if (!*text || next_folded(&text) != next_folded(&part))
            return false;
    return true;
}

bool match_within(const char *text, const char *part)
{
    for (; !starts_with(text, part); next_folded(&text))
        if (!*text)
            return false;
    return true;
}
