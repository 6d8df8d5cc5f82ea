/* Two more tasks for the build that is broken: a hot memcpy, then a deadlock, and at last a fault. */
#include "firmware/demo/broken.h"

#include <stddef.h>

#include "firmware/demo/board.h"
#include "firmware/demo/console.h"
#include "firmware/demo/kernel.h"
#include "firmware/demo/motor.h"
#include "firmware/itmtop.h"

enum {
    LOG_PERIOD = 10, /* ticks, as are the next three */
    UPDATE_TIME = 3000,
    ERASE_TIME = 30,
    WATCHDOG_TIME = 5600,
    PAGE_BYTES = 2048,
    HEADER_BYTES = 512,
};

struct report_port {
    uint32_t status, data;
};

static QueueHandle_t files, flash;
static uint8_t page[PAGE_BYTES], ring[PAGE_BYTES];
static volatile struct report_port *volatile service_port =
    (struct report_port *)0x30000000; /* no such device */

void *memcpy(void *to, const void *from, size_t size);

/* A byte at a time, as in newlib-nano. */
__attribute__((noipa)) void *memcpy(void *to, const void *from, size_t size) // NOLINT(*-unknown-attributes)
{
    volatile uint8_t *next = to;

    for (const uint8_t *byte = from; size != 0; size--)
        *next++ = *byte++;
    return to;
}

static __attribute__((noinline)) void queue_record(void)
{
    memcpy(ring, &motor, HEADER_BYTES);
    ring[0]++;
}

static __attribute__((noinline)) void write_page(void)
{
    mutex_take(flash);
    memcpy(page, ring, PAGE_BYTES);
    mutex_give(flash);
}

static void logger_task(void)
{
    for (;;) {
        mutex_take(files);
        queue_record();
        write_page();
        mutex_give(files);
        task_wait_period(LOG_PERIOD);
    }
}

/* It takes the two locks in the other order. */
static void updater_task(void)
{
    task_wait_period(UPDATE_TIME);
    console_log("installing an update", NULL);
    mutex_take(flash);
    task_wait_period(ERASE_TIME);
    mutex_take(files);
    for (;;)
        task_wait_period(UPDATE_TIME);
}

static __attribute__((noipa)) void call_for_service(uint32_t code) // NOLINT(*-unknown-attributes)
{
    while (service_port->status != 0)
        continue;
    service_port->data = code;
}

static void watchdog_task(void)
{
    task_wait_period(WATCHDOG_TIME);
    console_log("the logger has stopped", NULL);
    for (;;) {
        call_for_service(1);
        task_wait_period(WATCHDOG_TIME);
    }
}

void HardFault_Handler(void);

void HardFault_Handler(void)
{
    for (;;)
        continue;
}

void broken_init(void)
{
    itmtop_monitor();
    files = mutex_create();
    flash = mutex_create();
    task_create("logger", logger_task, 1);
    task_create("updater", updater_task, 1);
    task_create("watchdog", watchdog_task, 4);
}
