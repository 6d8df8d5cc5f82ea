/* Attaching to a core behind a probe, and setting up its trace. A step that fails also fails the bus. */
#ifndef ITMTOP_PROBE_SETUP_TARGET_H
#define ITMTOP_PROBE_SETUP_TARGET_H

#include "probe/debug/journal.h"
#include "probe/record/firmware_info.h"
#include "probe/setup/clock_meter.h"
#include "probe/setup/recipe.h"

#define NO_COMPARATOR (-1)
#define LEAST_VOLTS 1.5
#define STOP_DEBUG_ADVICE                                                                                    \
    "DBG_STOP is left off, since it can crash firmware that has a WFI or a WFE with no ISB after it. "       \
    "Give the ELF file of a build that has those ISBs, or add --sleep-debug at the risk of a crash."

struct swo_rate {
    uint32_t divisor; /* of the trace clock */
    uint32_t baud;    /* the target's, which the probe is asked for */
    enum swo_encoding encoding;
};

/* The bytes that a comparator covers. */
struct traced {
    uint32_t address, size;
};

/* What all the cores of a chip share: the supply, the debug port, the TPIU and the SWO pin. */
struct device {
    double volts; /* negative if unknown */
    uint32_t dpidr;
    const struct chip *detected; /* its hazards count even when --chip names another */
    uint32_t known_dpidr;        /* as when the chip was last detected */
    uint32_t tpiu;               /* its base address; 0 until it is found */
    uint32_t pin_register;       /* as last read, on a chip whose trace takes the pin */
};

#define DEVICE_UNKNOWN ((struct device){.volts = -1})

/* One core of a device. The journal is the core's, since every core has its DWT and ITM at one address. */
struct target {
    struct device *device;
    struct bus bus;
    struct journal journal;
    struct target_options options;
    const struct firmware_info *info; /* of the firmware that runs now */

    struct core core;
    struct core_path known_path; /* as when the core was last found */
    const struct chip *chip;     /* the row for this core */
    bool code_is_verified;       /* all the code in `info` was found in the target, since its last reset */
    bool clock_runs_in_sleep;    /* the chip's sleep debug bit is set, by itmtop or anyone else */
    bool debugs_in_stop;         /* --stop-debug was given, and its bit is set */
    bool is_for_swo;             /* the command asks for SWO, so a pin that only may be read counts as free */
    struct chip_clock read_clock;       /* the trace clock as the chip's registers give it, or zeros */
    uint32_t ports_to_silence;          /* enabled in ITM_TER, but silent until itmtop enabled the ITM */
    uint32_t hooked_ports;              /* turned on because the firmware uses them */
    bool console_was_on;                /* stimulus port 0, before the user asked for the console */
    bool monitor_times_interrupts;      /* so exception trace stays off */
    enum turn turn;                     /* what target_start_trace() turns on, */
    uint32_t prescaler;                 /* and with which prescaler of timestamps; 0 for none */
    uint64_t icsr_reads, handler_reads; /* by the polls so far, and those that found a handler */
    int comparator;
    uint32_t watched;
    bool tasks_are_polled; /* their comparator was given up, so none is kept free for them */
    struct traced variables[TRACING_COMPARATORS]; /* by comparator; the size is 0 where there is none */
    uint32_t matched[TRACING_COMPARATORS]; /* likewise, an instruction's address with bit 0 set, or 0 */
    bool times_functions;                  /* or is about to, so timestamps stay on, and the monitor asleep */
    bool etm_uses_link;                    /* so the TPIU sends frames */
    bool etm_wants_buffer;                 /* so the ITM's trace does not go there unasked */
    bool etm_times_calls;                  /* in the comparators' place */
};

/* A bit for each stimulus port that the firmware uses through itmtop.h. */
uint32_t hooks_ports(const struct settings *hooks);

/* `device` outlives the target, and starts as DEVICE_UNKNOWN. */
void target_init(struct target *target, struct device *device, struct adapter *adapter,
                 const struct target_options *options);

/* Call these three in this order. They only read. */
bool target_check_power(struct target *target);
bool target_connect(struct target *target);
bool target_identify(struct target *target);
/* Sets DEMCR.TRCENA and starts CYCCNT, in sleep too where that is safe or --sleep-debug asks for it. */
bool target_start_counter(struct target *target);
/* Whether the clock would be kept running in sleep or Stop mode as soon as `code_is_verified` is set. */
bool target_awaits_verification(const struct target *target);
/* Other code may run from now on, which sleep debug could crash, so that is turned off. */
void target_doubt_code(struct target *target);
/* What would keep the clock running in sleep; NULL if nothing would, or the user chose to let it stop. */
const char *target_sleep_advice(const struct target *target);
/* Why --stop-debug has not been obeyed, with the cure; else NULL. */
const char *target_stop_advice(const struct target *target);
/* `given` is --clock, or 0. It also sets `read_clock`. */
struct clock_measurement target_measure_clock(struct target *target, uint32_t given);

/* False while an access to a trace unit could hang the debug port. */
bool target_may_touch_trace_units(struct target *target);
/* Why there can be no SWO, with the cure; NULL if nothing stands in the way. */
const char *target_swo_obstacle(struct target *target);
/* Once SWO is set up: what in the chip may explain that no trace comes, or NULL. */
const char *target_explain_silence(struct target *target);
/* Whether the chip's pin can be looked at now. If not, it counts as free. */
bool target_sees_pin(struct target *target);
/* On a chip whose trace takes the pin: whether the firmware has begun to use it. It mostly costs one read. */
bool target_pin_is_wanted(struct target *target);
/* On a chip whose trace takes the pin, undoes the vendor's changes. */
void target_release_pin(struct target *target);
/* Does the vendor's steps, finds the TPIU, and silences the ITM. */
bool target_prepare_swo(struct target *target);

/* How many trace clocks there are to try, and one of them in Hz: 0 if it follows an unknown core clock. */
unsigned target_count_trace_clocks(const struct target *target);
uint32_t target_trace_clock(const struct target *target, uint32_t core_clock, unsigned guess);
bool target_fail_for_no_clock(struct target *target);

/* The fastest rate up to `most` that both ends can make; or with `exact`, that very rate. */
bool target_choose_rate(struct target *target, uint32_t trace_clock, uint32_t most, bool exact,
                        struct swo_rate *rate);
/* Whether some divisor of the trace clock gives nearly that rate. */
bool target_can_make(const struct target *target, uint32_t trace_clock, uint32_t baud);
/* These leave the probe's capture to the caller, who starts it between them so that no packet is torn. */
bool target_set_rate(struct target *target, struct swo_rate rate);
/* In its place, for --parallel. */
bool target_open_parallel_port(struct target *target);
bool target_start_trace(struct target *target);
/* Turns stimulus port 0 on, or puts it back as it was. Without `tracing`, turning it on waits for set-up. */
bool target_set_console(struct target *target, bool on, bool tracing);
bool target_set_sampling(struct target *target, uint32_t period);
bool target_set_event_counters(struct target *target, uint32_t set);

/* Traces writes to the word, with a free comparator or one that does so already. Sets `comparator`. */
void target_watch(struct target *target, uint32_t address);
/* Frees the task pointer's comparator, unless someone else set it up. */
void target_unwatch(struct target *target);
/* Whether that comparator is still as we set it. If not, it is left to whoever changed it. */
bool target_still_watches(struct target *target);

/* The same for a watched variable. `allowed` has a bit for each comparator; the tasks' one is never taken. */
int target_trace_variable(struct target *target, struct traced variable, unsigned allowed);
bool target_traces_variables(const struct target *target);
void target_untrace(struct target *target, unsigned number);
bool target_still_traces(struct target *target, unsigned number);

/* The same for a comparator of Armv8-M that traces each run of an instruction. */
int target_match(struct target *target, uint32_t address);
void target_unmatch(struct target *target, unsigned number);
bool target_still_matches(struct target *target, unsigned number);
/* How many more could be set; with `as_well`, those that are set count too. */
unsigned target_count_matchers(struct target *target, bool as_well);

/* Undoes the set-up. False if the target could not be reached to do so; the journal's file then stays. */
bool target_restore(struct target *target);
/* Only undoes it, so that another can follow. */
bool target_undo(struct target *target);

/* Whether a server's configuration gives the vendor's steps, since itmtop does not know the chip. */
bool target_takes_servers_steps(const struct target *target);

/* Whether the flash may be compared with the ELF file: that is wanted, and cannot spoil a write to it. */
bool target_may_verify(const struct target *target);

#endif
