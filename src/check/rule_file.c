/* Reads rules from a file, which may be a pipe, as from a shell's <(...). */
#include "src/check/rule.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

bool rules_read_file(struct rule_list *list, const char *path, struct error *error)
{
    const size_t most = (size_t)RULE_FILE_LIMIT_MIB << 20;
    FILE *from = path_is_stdin(path) ? stdin : fopen(path, "rbe");
    if (!from)
        return error_set(error, "cannot open %s: %s. Check the path.", path, errno_text(errno).text);
    uint8_t *bytes = must_calloc(most + 1, 1);
    const size_t size = fread(bytes, 1, most + 1, from);
    bool fine = false;
    if (ferror(from))
        error_set(error, "cannot read %s: %s. Give a file of rules.", path_name(path),
                  errno_text(errno).text);
    else if (size > most)
        error_usage(error, "%s is over %d MiB. Give a file of rules.", path_name(path), RULE_FILE_LIMIT_MIB);
    else
        fine = rules_parse(list, bytes, size, path_name(path), error);
    free(bytes);
    if (from != stdin)
        fclose(from);
    return fine;
}
