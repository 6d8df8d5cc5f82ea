/* A preemptive kernel: the most urgent task that is awake runs. */
#ifndef DEMO_KERNEL_H
#define DEMO_KERNEL_H

#include <stdint.h>

/* 1 for the build that has broken.c, and mutexes. */
#ifndef DEMO_BROKEN
#define DEMO_BROKEN 0
#endif

enum {
    TICKS_PER_SECOND = 1000
};

/* Only before kernel_start. A higher priority is more urgent; 0 belongs to the idle task. */
void task_create(const char *name, void (*entry)(void), uint32_t priority);
_Noreturn void kernel_start(void);

/* Sleeps until `period` ticks after the calling task was last due. */
void task_wait_period(uint32_t period);

/* There are two mutexes. A wait has no timeout, and only one task may wait for each. */
typedef struct QueueDefinition *QueueHandle_t;
QueueHandle_t mutex_create(void);
void mutex_take(QueueHandle_t mutex);
void mutex_give(QueueHandle_t mutex);

uint32_t kernel_ticks(void);
uint32_t kernel_cycles(void);

/* The words that the fullest stack has never used. */
uint32_t kernel_stack_headroom(void);

#endif
