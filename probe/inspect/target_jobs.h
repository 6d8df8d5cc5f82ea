/*
 * Jobs that read from the running target what the trace does not say. They take turns between two reads of
 * SWO, so each step must be short: a few accesses, or one block. A new job is a row in target_jobs.c.
 */
#ifndef ITMTOP_PROBE_INSPECT_TARGET_JOBS_H
#define ITMTOP_PROBE_INSPECT_TARGET_JOBS_H

#include "probe/inspect/flash_check.h"
#include "probe/instructions/instruction_tracer.h"
#include "probe/monitor/monitor.h"
#include "probe/record/feed.h"
#include "probe/setup/target.h"

#define JOB_NEVER_DUE UINT64_MAX

/* What the jobs share with each other and with their caller. */
struct job_context {
    struct target *target;
    struct feed *feed;
    uint16_t build;           /* the one that is taken to run */
    bool is_running;          /* the core is set up, and not halted */
    bool needs_polls;         /* there is no trace, or it lacks so much that figures rest on polls */
    uint64_t idle_ns;         /* how long idle() may keep the probe busy */
    uint64_t spare_ns;        /* how long trace can safely wait in the probe; 0 while it is behind */
    uint64_t step_deadline;   /* the host time, in ns, after which a step should begin no further transfer */
    uint8_t traced_variables; /* a bit for each item of --watch whose writes come as trace */
    bool rtt_is_busy;         /* a buffer would fill during the idling of other jobs */
    bool kernel_is_naming;    /* the kernel's job is finding all tasks and their names */
    struct names *names;      /* the state of the job that sends names */
    struct flash_watch flash;
    struct monitor *monitor;
    struct instruction_tracer *instructions;
};

/* Every function is optional, but `due` and `step` go together. `state` starts as zeros. */
struct target_job {
    size_t state_size;
    /* At each set-up: at first, and after a reset, a reconnection or a change of build. */
    void (*start)(void *state, struct job_context *context);
    /* Frees what the state holds. */
    void (*stop)(void *state);
    /* Gets the decoder's requests about the build that runs. */
    void (*take_request)(void *state, const struct request *request);
    /* The host time, in ns, from which a step is wanted. */
    uint64_t (*due)(const void *state, const struct job_context *context);
    void (*step)(void *state, struct job_context *context);
    /* Uses the wait for more trace, which it may spend partly asleep. False if it had nothing to do. */
    bool (*idle)(void *state, struct job_context *context);

    /*
     * A halt or a reset may spoil what a job has read, and only the next poll of DHCSR shows one. A job that
     * minds holds its results until one of these two is called, as capture holds its bytes.
     */
    void (*pass_on)(void *state, struct job_context *context);
    void (*drop_held)(void *state);
};

extern const struct target_job flash_job;        /* compares the flash with the ELF files */
extern const struct target_job names_job;        /* reads vectors, and the names and priorities of tasks */
extern const struct target_job poller_job;       /* samples the PC and the context */
extern const struct target_job fault_status_job; /* names the causes of faults */
extern const struct target_job monitor_job;      /* reads the sums of the monitor in the firmware */
extern const struct target_job kernel_job;       /* reads the states of tasks, their stacks, and heaps */
extern const struct target_job async_job;        /* reads the states of async tasks */
extern const struct target_job stack_job;        /* has the monitor sample stacks */
extern const struct target_job instruction_job;  /* reads instruction trace from a buffer */
extern const struct target_job rtt_job;          /* reads what the firmware logs by RTT */
extern const struct target_job variable_job;     /* polls watched variables */

struct task_reading;

/* Sends a task's name and priority, on which another job's readings agree, unless they have been sent. */
void names_adopt(const struct job_context *context, uint32_t task, const struct task_reading *reading);

struct target_jobs;

/* `context` outlives the jobs. */
struct target_jobs *target_jobs_new(struct job_context *context);
void target_jobs_free(struct target_jobs *jobs);

/* These call that function of every job. */
void target_jobs_start(struct target_jobs *jobs);
void target_jobs_take_request(struct target_jobs *jobs, const struct request *request);
bool target_jobs_idle(struct target_jobs *jobs);
void target_jobs_pass_on(struct target_jobs *jobs);
void target_jobs_drop_held(struct target_jobs *jobs);

/*
 * Gives each job that is due one step, until `budget_ns` is used up; the first always gets its step. The next
 * call goes on where this one stopped, so no job can starve another.
 */
void target_jobs_run(struct target_jobs *jobs, uint64_t budget_ns);

#endif
