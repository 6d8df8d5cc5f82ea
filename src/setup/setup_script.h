/* The recipes as a script for another program to run. A language is one row in setup_dialects.c. */
#ifndef ITMTOP_SRC_SETUP_SETUP_SCRIPT_H
#define ITMTOP_SRC_SETUP_SETUP_SCRIPT_H

#include "probe/debug/change.h"

#include <stdbool.h>

#define SCRIPT_COMPARATORS 4 /* that can trace */

/*
 * Each member from `opening` on is a template of whole lines. In it, @A, @M and @V stand for an address, a
 * mask and a value, @C for == or !=, and @T for a text of itmtop's own.
 */
struct dialect {
    const char *name;
    const char *comment;
    const char *usage; /* @T is the routine's name, here and in the next two */
    const char *opening, *closing;
    const char *write, *modify, *await; /* @T is the register's name */
    const char *condition, *otherwise, *end;
    int margin; /* levels of indentation between the opening and the closing */

    /* For code that goes into the firmware, where a variable's address would go stale with the next build. */
    const char *opening_with_task, *write_task;
};

/* NULL if there is none. */
const struct dialect *dialect_named(const char *name);

struct setup_plan;

void script_print_on(const struct dialect *dialect, struct setup_plan *plan);
void script_print_off(const struct dialect *dialect);

#endif
