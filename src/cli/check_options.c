#include "src/cli/check_options.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool add_source(struct check_options *check, struct rule_source source, struct error *error)
{
    if (check->source_count == COUNT_OF(check->sources))
        return error_usage(error, "there may be at most %d rules.", RULE_LIMIT);
    check->sources[check->source_count++] = source;
    return *source.text;
}

bool take_limit(struct options *options, char *argument, struct error *error)
{
    return add_source(&options->check, (struct rule_source){argument, false}, error);
}

bool take_limits(struct options *options, char *argument, struct error *error)
{
    return add_source(&options->check, (struct rule_source){argument, true}, error);
}

bool take_allowance(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return parse_percentage(argument, &options->check.allowance);
}

/* It may be a pipe, as from a shell's <(...). */
static bool load_file(struct rule_list *list, const char *path, struct error *error)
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

bool check_options_load(const struct options *options, struct rule_list *list, struct error *error)
{
    const char *input = options->session.reader.input;
    for (size_t i = 0; i < options->check.source_count; i++) {
        const struct rule_source *source = &options->check.sources[i];
        if (source->is_file && path_is_stdin(source->text) && input && path_is_stdin(input))
            return error_usage(error, "standard input cannot hold both the rules and the trace.");
        if (source->is_file
                ? !load_file(list, source->text, error)
                : !rules_parse(list, (const uint8_t *)source->text, strlen(source->text), NULL, error))
            return false;
    }
    return list->count ||
           error_usage(error, "there is no rule to check. Give one as in --limit 'irq.load<30%%', or a file "
                              "that has some with --limits.");
}
