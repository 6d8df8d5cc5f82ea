/* A line for each stack, as flamegraph.pl, inferno and speedscope read them. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/export/stacks.h"

#include <inttypes.h>
#include <stdlib.h>

static bool write_folded(struct export_job *job, struct error *error)
{
    struct stack_tree stacks = stack_tree_make(stacks_choose(job, true));
    stacks_count(job, &stacks);
    const char **path = must_calloc(stacks.tree.count, sizeof(const char *));
    (void)error;
    /* Readers pass over a line that does not end in a number, though some with a warning. */
    const struct share_words words = stacks_words(job, &stacks);
    if (words.marked)
        fprintf(job->to, "# %s\n", words.text);
    for (size_t index = stack_tree_next(&stacks, 0); index; index = stack_tree_next(&stacks, index)) {
        const struct stack_node *node = &stacks.nodes[index];
        path[node->depth] = node->name;
        /* The format has no quoting, so a semicolon in a name is spelled \x3b. */
        for (size_t depth = 1; node->self && depth <= node->depth; depth++) {
            text_write_plain(job->to, path[depth], ";");
            fputc(depth < node->depth ? ';' : ' ', job->to);
        }
        if (node->self)
            fprintf(job->to, "%" PRIu64 "\n", node->self);
    }
    free(path);
    stack_tree_free(&stacks);
    return true;
}

const struct export_format folded_format = {
    .name = "folded", .input = EXPORT_FIGURES, .unit = "samples", .write = write_folded};
