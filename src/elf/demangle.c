#include "src/elf/demangle.h"

#include "probe/base/memory.h"

#include <bfd.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* libiberty's DMGL_PARAMS and DMGL_ANSI, whose header has no settled place. They tell overloads apart. */
enum {
    WITH_PARAMETERS = 1 << 0,
    WITH_QUALIFIERS = 1 << 1
};

#ifdef HAVE_LIBIBERTY

typedef void text_taker(const char *text, size_t length, void *context);
typedef int demangler(const char *name, int options, text_taker *take, void *context);
demangler rust_demangle_callback, cplus_demangle_v3_callback;

struct spelling {
    char *text;
    size_t length, capacity;
    jmp_buf too_long;
};

/* A name of 30 bytes can stand for terabytes, and a demangler has no other way to be stopped. */
static void append(const char *text, size_t length, void *context)
{
    struct spelling *spelling = context;
    if (spelling->length + length > (size_t)DEMANGLED_LIMIT_KIB << 10)
        longjmp(spelling->too_long, 1);
    spelling->text = must_reserve(spelling->text, &spelling->capacity, spelling->length + length + 1, 1);
    memcpy(spelling->text + spelling->length, text, length);
    spelling->length += length;
    spelling->text[spelling->length] = '\0';
}

static bool spell(demangler *language, const char *name, struct spelling *spelling)
{
    spelling->length = 0;
    if (setjmp(spelling->too_long))
        return false;
    return language(name, WITH_PARAMETERS | WITH_QUALIFIERS, append, spelling) && spelling->length;
}

/* As bfd_demangle(): Rust's older names are valid C++ too, and what follows an @ is a version. */
static char *demangle_any(const char *name)
{
    struct spelling spelling = {0};
    char *bare = must_strdup(name);
    const size_t length = strcspn(name, "@");
    bare[length] = '\0';
    const bool spelled =
        spell(rust_demangle_callback, bare, &spelling) || spell(cplus_demangle_v3_callback, bare, &spelling);
    free(bare);
    if (!spelled) {
        free(spelling.text);
        return NULL;
    }
    const size_t rest = strlen(name + length) + 1;
    char *whole = must_realloc(spelling.text, spelling.length + rest, 1);
    memcpy(whole + spelling.length, name + length, rest);
    return whole;
}

#else

/* The shared libbfd keeps libiberty to itself, so there is no limit. */
static char *demangle_any(const char *name)
{
    /* Given no bfd, this touches none of libbfd's state. */
    return bfd_demangle(NULL, name, WITH_PARAMETERS | WITH_QUALIFIERS);
}

#endif

char *demangle(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ? demangle_any(name) : NULL;
}

static bool starts_clone_suffix(const char *text)
{
    static const char *const suffixes[] = {" [clone ", ".constprop.", ".isra.", ".part.",   ".lto_priv.",
                                           ".cold",    ".localalias", ".llvm.", ".__uniq.", ".specialized."};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strncmp(text, suffixes[i], strlen(suffixes[i])) == 0)
            return true;
    return false;
}

char *without_clone_suffix(const char *name)
{
    char *plain = must_strdup(name), *end = plain;
    while (*end && (end == plain || !starts_clone_suffix(end)))
        end++;
    *end = '\0';
    return plain;
}
