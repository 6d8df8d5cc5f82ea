#include "firmware/demo/kernel.h"

#include <stdbool.h>
#include <stddef.h>

#include "firmware/demo/board.h"
#include "firmware/demo/test_hooks.h"

enum {
    MAX_TASKS = DEMO_BROKEN ? 7 : 4,
    STACK_WORDS = 256,
    GUARD_WORDS = 8,
    /* A sleeping task's stack holds r4 to r11, then the core's own frame. */
    FRAME_LR = 13,
    FRAME_PC = 14,
    FRAME_XPSR = 15,
    FRAME_WORDS = 16,
};

#define STACK_FILL 0xA5A5A5A5U
#define XPSR_THUMB (1U << 24)
#define SHPR3_PENDSV(priority) ((uint32_t)(priority) << (16 + PRIORITY_SHIFT))
#define SHPR3_SYSTICK(priority) ((uint32_t)(priority) << (24 + PRIORITY_SHIFT))

/* Names and offsets are those of FreeRTOS, so that tools which know it find the tasks and their states. */
struct xLIST_ITEM {
    uint32_t xItemValue;
    struct xLIST_ITEM *pxNext, *pxPrevious;
    void *pvOwner;
    struct xLIST *volatile pxContainer;
};

struct xLIST {
    struct xLIST_ITEM xListEnd;
};

struct tskTaskControlBlock {
    uint32_t *pxTopOfStack;
    struct xLIST_ITEM xStateListItem; /* its value is the tick at which the task is due */
    struct xLIST_ITEM xEventListItem;
    uint32_t uxPriority;
    uint32_t *pxStack;
    char pcTaskName[16];
    uint32_t switches;
};

_Static_assert(offsetof(struct tskTaskControlBlock, uxPriority) == 44, "FreeRTOS's layout");
_Static_assert(offsetof(struct tskTaskControlBlock, pcTaskName) == 52, "FreeRTOS's layout");

struct tskTaskControlBlock *volatile pxCurrentTCB;

static struct xLIST pxReadyTasksLists, xDelayedTaskList1, xSuspendedTaskList;
static struct tskTaskControlBlock tasks[MAX_TASKS];
static _Alignas(8) uint32_t stacks[MAX_TASKS][STACK_WORDS];
static uint32_t task_count;
static volatile uint32_t ticks;

static _Noreturn void panic(void)
{
    __asm__ volatile("cpsid i");
    for (;;)
        __asm__ volatile("wfi\nisb");
}

/* Only in a switch, or before the first. */
static void move_task(struct tskTaskControlBlock *task, struct xLIST *list)
{
    struct xLIST_ITEM *item = &task->xStateListItem, *end = &list->xListEnd;

    if (item->pxContainer != NULL) {
        item->pxNext->pxPrevious = item->pxPrevious;
        item->pxPrevious->pxNext = item->pxNext;
    }
    item->pxNext = end;
    item->pxPrevious = end->pxPrevious != NULL ? end->pxPrevious : end;
    item->pxPrevious->pxNext = item;
    end->pxPrevious = item;
    item->pxContainer = list;
}

void task_create(const char *name, void (*entry)(void), uint32_t priority)
{
    if (task_count == MAX_TASKS)
        panic();

    struct tskTaskControlBlock *task = &tasks[task_count];
    uint32_t *stack = stacks[task_count++];
    uint32_t *frame = stack + STACK_WORDS - FRAME_WORDS;

    for (uint32_t i = 0; i < STACK_WORDS; i++)
        stack[i] = STACK_FILL;
    frame[FRAME_LR] = (uintptr_t)panic;
    frame[FRAME_PC] = (uintptr_t)entry & ~1U;
    frame[FRAME_XPSR] = XPSR_THUMB;

    task->pxTopOfStack = frame;
    task->pxStack = stack;
    task->uxPriority = priority;
    for (uint32_t i = 0; name[i] != '\0' && i < sizeof task->pcTaskName - 1; i++)
        task->pcTaskName[i] = name[i];
    task->xStateListItem.pvOwner = task;
    move_task(task, &pxReadyTasksLists);
}

static bool is_blocked(const struct tskTaskControlBlock *task)
{
    return DEMO_BROKEN && task->xEventListItem.pxContainer != NULL;
}

static bool is_awake(const struct tskTaskControlBlock *task)
{
    return !is_blocked(task) && (int32_t)(ticks - task->xStateListItem.xItemValue) >= 0;
}

static struct tskTaskControlBlock *most_urgent_task(void)
{
    struct tskTaskControlBlock *best = &tasks[task_count - 1]; /* the idle task */

    for (struct tskTaskControlBlock *task = tasks; task < tasks + task_count; task++)
        if (is_awake(task) && task->uxPriority > best->uxPriority)
            best = task;
    return best;
}

static uint32_t untouched_words(const struct tskTaskControlBlock *task, uint32_t limit)
{
    uint32_t count = 0;

    while (count < limit && task->pxStack[count] == STACK_FILL)
        count++;
    return count;
}

/* Chooses the next task, puts each in the list of its state, and returns its saved registers. */
__attribute__((used)) static uint32_t *enter_next_task(void)
{
    struct tskTaskControlBlock *next = most_urgent_task();

    if (untouched_words(next, GUARD_WORDS) < GUARD_WORDS)
        panic();
    for (struct tskTaskControlBlock *task = tasks; task < tasks + task_count; task++) {
        struct xLIST *list = is_awake(task)     ? &pxReadyTasksLists
                             : is_blocked(task) ? &xSuspendedTaskList
                                                : &xDelayedTaskList1;

        if (task->xStateListItem.pxContainer != list)
            move_task(task, list);
    }
    next->switches++;
    pxCurrentTCB = next;
    return next->pxTopOfStack;
}

#define RESUME_NEXT_TASK                                                                                     \
    "bl enter_next_task\n"                                                                                   \
    "ldmia r0!, {r4-r11}\n"                                                                                  \
    "msr psp, r0\n"                                                                                          \
    "mvn lr, #2\n" /* return to thread mode, on the process stack */                                         \
    "bx lr\n"

__attribute__((naked)) void SVC_Handler(void)
{
    __asm__ volatile(RESUME_NEXT_TASK);
}

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__ volatile("mrs r0, psp\n"
                     "stmdb r0!, {r4-r11}\n"
                     "movw r1, #:lower16:pxCurrentTCB\n"
                     "movt r1, #:upper16:pxCurrentTCB\n"
                     "ldr r1, [r1]\n"
                     "str r0, [r1]\n" RESUME_NEXT_TASK);
}

void SysTick_Handler(void)
{
    ticks++;
    test_hooks_poll();
    if (pxCurrentTCB != NULL && most_urgent_task() != pxCurrentTCB)
        SCB_ICSR = ICSR_PENDSVSET;
}

void task_wait_period(uint32_t period)
{
    pxCurrentTCB->xStateListItem.xItemValue += period;
    SCB_ICSR = ICSR_PENDSVSET;
    __asm__ volatile("dsb\nisb" ::: "memory");
}

static void idle_task(void)
{
    for (;;)
        __asm__ volatile("wfi\nisb");
}

void kernel_start(void)
{
    task_create("IDLE", idle_task, 0);
    SCB_SHPR3 = SHPR3_SYSTICK(15) | SHPR3_PENDSV(15);
    SYST_RVR = SystemCoreClock / TICKS_PER_SECOND - 1;
    SYST_CVR = 0;
    SYST_CSR = SYST_CSR_RUN_ON_CORE_CLOCK;
    __asm__ volatile("svc 0" ::: "memory");
    panic();
}

uint32_t kernel_ticks(void)
{
    return ticks;
}

uint32_t kernel_cycles(void)
{
    uint32_t whole = ticks;
    uint32_t left = SYST_CVR;
    uint32_t per_tick = SystemCoreClock / TICKS_PER_SECOND;

    /* The counter has wrapped, but the caller is keeping SysTick_Handler waiting. */
    if (SCB_ICSR & ICSR_PENDSTSET) {
        whole++;
        left = SYST_CVR;
    }
    return (whole + 1) * per_tick - left;
}

uint32_t kernel_stack_headroom(void)
{
    uint32_t least = STACK_WORDS;

    for (uint32_t i = 0; i < task_count; i++)
        least = untouched_words(&tasks[i], least);
    return least;
}

#if DEMO_BROKEN
struct QueueDefinition {
    void *pcHead; /* NULL in a mutex */
    union {
        struct {
            struct tskTaskControlBlock *volatile xMutexHolder;
        } xSemaphore;
    } u;
    struct xLIST xTasksWaitingToSend, xTasksWaitingToReceive;
    uint32_t uxItemSize;
};

QueueHandle_t mutex_create(void)
{
    static struct QueueDefinition mutexes[2];
    static uint32_t count;
    QueueHandle_t mutex = &mutexes[count++];

    mutex->xTasksWaitingToSend.xListEnd.xItemValue = UINT32_MAX;
    mutex->xTasksWaitingToReceive.xListEnd.xItemValue = UINT32_MAX;
    return mutex;
}

void mutex_take(QueueHandle_t mutex)
{
    __asm__ volatile("cpsid i" ::: "memory");
    if (mutex->u.xSemaphore.xMutexHolder == NULL) {
        mutex->u.xSemaphore.xMutexHolder = pxCurrentTCB;
    } else {
        mutex->xTasksWaitingToReceive.xListEnd.pvOwner = pxCurrentTCB;
        pxCurrentTCB->xEventListItem.pxContainer = &mutex->xTasksWaitingToReceive;
        SCB_ICSR = ICSR_PENDSVSET;
    }
    __asm__ volatile("cpsie i\nisb" ::: "memory");
}

void mutex_give(QueueHandle_t mutex)
{
    __asm__ volatile("cpsid i" ::: "memory");
    struct tskTaskControlBlock *waiter = mutex->xTasksWaitingToReceive.xListEnd.pvOwner;

    mutex->xTasksWaitingToReceive.xListEnd.pvOwner = NULL;
    mutex->u.xSemaphore.xMutexHolder = waiter;
    if (waiter != NULL)
        waiter->xEventListItem.pxContainer = NULL;
    __asm__ volatile("cpsie i" ::: "memory");
}
#endif
