/* A set-up that is chosen once and then left alone, unlike a session's, which is tuned as it runs. */
#ifndef ITMTOP_SRC_SETUP_SETUP_PLAN_H
#define ITMTOP_SRC_SETUP_SETUP_PLAN_H

#include "probe/inspect/flash_check.h"
#include "probe/setup/target.h"
#include "src/cli/options.h"

struct setup_options {
    const struct dialect *print; /* NULL to change the target itself */
    const struct blackmagic_series *blackmagic;
    bool off;
};

struct setup_plan {
    const struct options *options;
    struct setup_options own;  /* all zeros for the doctor */
    struct firmware *firmware; /* NULL with no ELF file */
    struct firmware_info info;
    uint32_t clock, baud; /* the user's, or 0; a caller that finds the clock puts it here */

    /* From plan_choose(). */
    const struct chip *chip;
    uint32_t trace_clock, sample_period;
    struct swo_rate rate;

    int comparator;
};

/* Reads the ELF files. plan_close() must follow, also a failure. */
bool plan_open(struct setup_plan *plan, const struct options *options, struct error *error);
void plan_close(struct setup_plan *plan);

/* Once the target is identified: see leftovers_take_over(). A failure is the bus's, as of the next. */
bool plan_take_over(struct setup_plan *plan, struct target *target, const char *input);
/* Compares all the flash with the ELF files, unless there are none or the user declines, and heeds the
 * result. */
bool plan_verify(struct setup_plan *plan, struct target *target, struct flash_check *check);

/* Whether tasks are left untraced for this reason. */
bool plan_would_flood(const struct setup_plan *plan);
#define PLAN_FLOOD_ADVICE                                                                                    \
    "Tasks are not traced, since ThreadX's idle loop would flood the link. Build it with TX_ENABLE_WFI."

/* How many trace clocks the chip may have, going by the core's. */
unsigned plan_count_trace_clocks(const struct setup_plan *plan, const struct chip *chip);
/* Chooses the rates for the target's probe, with that one of the possible trace clocks. A failure is the
 * bus's. */
bool plan_choose(struct setup_plan *plan, struct target *target, unsigned guess);
/* The same, for a receiver of which nothing is known. */
bool plan_choose_blind(struct setup_plan *plan, const struct chip *chip, struct error *error);

/* Why there will be no PC samples though the user did not turn them off, with the cure; else NULL. */
const char *plan_sampling_obstacle(const struct setup_plan *plan);
/* What a reset would do to the firmware while this set-up is left on; NULL if nothing. */
const char *plan_reset_hazard(const struct setup_plan *plan);
/* The trace clocks that are likely if the first is wrong, as --trace-clock takes them. */
#define TRACE_CLOCK_LIST_SIZE 96
void plan_list_trace_clocks(const struct setup_plan *plan, char *text, size_t size);

/* Turns trace on, through the target's journal. */
bool plan_apply(struct setup_plan *plan, struct target *target);

/*
 * The line that reads such trace from `input`, which with `listens` is a probe. Whatever the names in it
 * hold, it is safe in a shell, and in a comment of GDB, Tcl or C.
 */
void plan_print_command(const struct setup_plan *plan, const char *input, bool listens);

#endif
