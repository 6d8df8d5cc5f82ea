#include "src/elf/demangle.h"

#include "probe/base/memory.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef int demangler(const char *name, int options, demangle_callbackref take, void *context);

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
    /* Parameters and qualifiers tell overloads apart. */
    return language(name, DMGL_PARAMS | DMGL_ANSI, append, spelling) && spelling->length;
}

/* As bfd_demangle(): Rust's older names are valid C++ too, and what follows an @ is a version. */
char *demangle(const char *name)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return NULL;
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
        end += 1 + strcspn(end + 1, " .");
    *end = '\0';
    return plain;
}
