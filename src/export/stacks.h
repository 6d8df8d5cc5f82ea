/* Chooses the stacks that an export has, and counts them in its job. */
#ifndef ITMTOP_SRC_EXPORT_STACKS_H
#define ITMTOP_SRC_EXPORT_STACKS_H

#include "src/export/export.h"
#include "src/query/share_words.h"
#include "src/query/stack_tree.h"

/* It sets the job's unit, and any remark. */
struct stack_request stacks_choose(struct export_job *job, bool with_lines);
/* Counts what the tree has, and what --only left out. */
void stacks_count(struct export_job *job, const struct stack_tree *tree);
/* Where they came from, and how far their shares hold. */
struct share_words stacks_words(const struct export_job *job, const struct stack_tree *tree);

#endif
