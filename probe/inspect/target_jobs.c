#include "probe/inspect/target_jobs.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/inspect/task_reader.h"

#include <stdlib.h>

#define REFRESH_NS                                                                                           \
    (50 * NS_PER_MS) /* between two second looks: tables move, priorities change, tasks are replaced */
#define VERIFY_NS (2 * NS_PER_MS)

enum {
    SUBJECT_LIMIT = 2048,
    FIRST_IRQ = 16,
    QUICK_TRIES = 30,
    REPEAT_LIMIT = 4,
};

struct vector_entry {
    uint32_t handler;
    int16_t priority;
};

struct named_object {
    enum request_kind kind;
    uint32_t id;
    bool told;
    struct vector_entry answer; /* the last that was told */
    struct vector_entry latest; /* that was read */
    struct task_reader task;
};

struct target_jobs {
    struct named_object subjects[SUBJECT_LIMIT];
    size_t count, first_new, next_old;
    unsigned tries, repeats;
    uint16_t image;
    uint64_t refresh_due, verify_due;
    bool verifying, verified_last, mismatched;
    struct flash_check check;
};

struct target_jobs *target_jobs_new(void)
{
    return must_calloc(1, sizeof(struct target_jobs));
}

void target_jobs_free(struct target_jobs *jobs)
{
    free(jobs);
}

void target_jobs_follow(struct target_jobs *jobs, const struct request *request)
{
    if (jobs->count < SUBJECT_LIMIT && request->image == jobs->image)
        jobs->subjects[jobs->count++] = (struct named_object){.kind = request->kind, .id = request->subject};
}

void target_jobs_set_image(struct target_jobs *jobs, uint16_t image, struct feed *feed)
{
    if (jobs->mismatched)
        feed_notice(
            feed, "earlier-mismatch", true,
            "For a while the target ran code that was not that of build %u, so the totals may have wrong "
            "names for that build, and tasks that never were.",
            jobs->image);
    feed_withdraw(feed, "elf-mismatch");
    jobs->mismatched = false;
    jobs->image = image;
    jobs->count = jobs->first_new = jobs->next_old = 0;
    jobs->tries = 0;
}

void target_jobs_verify(struct target_jobs *jobs)
{
    jobs->verifying = true;
    jobs->check = (struct flash_check){0};
}

static bool is_same(struct vector_entry a, struct vector_entry b)
{
    return a.handler == b.handler && a.priority == b.priority;
}

/* A change counts at the second look, by when a new build that made it has been found. */
static bool is_news(struct named_object *subject, struct vector_entry answer)
{
    const bool read_status =
        !subject->told || (!is_same(subject->answer, answer) && is_same(subject->latest, answer));
    subject->told = true;
    subject->latest = answer;
    if (read_status)
        subject->answer = answer;
    return read_status;
}

static void read_vector(struct named_object *subject, struct target *target, struct feed *feed)
{
    struct bus *bus = &target->bus;
    const uint32_t number = subject->id;
    uint32_t table, handler;
    uint8_t level = 0;
    if (!bus_try_words(bus, VTOR, &table, 1) ||
        !bus_try_words(bus, (table & ~0x7fU) + 4 * number, &handler, 1) || !handler)
        return;
    if (number >= 4 &&
        !bus_try_bytes(bus, number >= FIRST_IRQ ? NVIC_IPR + number - FIRST_IRQ : SHPR + number - 4, &level,
                       1))
        return;
    /* As the firmware wrote it, where it is known how many of the byte's top bits exist. A core that is too
     * small for an ITM has two. */
    const unsigned bits = core_has_itm(&target->core) ? target->chip->priority_bits : 2;
    const int priority = number < 4 ? (int)number - 4 : level >> (bits ? 8 - bits : 0);
    const struct vector_entry entry = {handler & ~1U, (int16_t)priority};
    if (is_news(subject, entry))
        feed_send(feed, &(struct message){MESSAGE_VECTOR, .vector = {number, entry.handler, entry.priority}});
}

static void look_at(struct named_object *subject, struct target *target, const struct firmware_info *info,
                    struct feed *feed)
{
    if (subject->kind == REQUEST_VECTOR)
        read_vector(subject, target, feed);
    else
        subject->told = task_reader_look(&subject->task, subject->id, &info->task_layout, &target->bus, feed);
}

static void verify_block(struct target_jobs *jobs, struct target *target, const struct firmware_info *info,
                         struct feed *feed)
{
    struct error why;
    flash_check_step(&jobs->check, &target->bus, info);
    jobs->verifying = jobs->check.result == FLASH_UNFINISHED;
    if (jobs->check.result == FLASH_DIFFERS) {
        jobs->mismatched = true;
        flash_check_explain(&jobs->check, &why);
        feed_notice(feed, "elf-mismatch", true, "%s", why.message);
    } else if (jobs->check.result == FLASH_MATCHES) {
        feed_withdraw(feed, "elf-mismatch");
    }
}

void target_jobs_verify_now(struct target_jobs *jobs, struct target *target, struct feed *feed,
                            uint64_t most_ns)
{
    for (const uint64_t end = host_now_ns() + most_ns;
         jobs->verifying && bus_fine(&target->bus) && host_now_ns() < end;)
        verify_block(jobs, target, target->info, feed);
}

const struct flash_check *target_jobs_flash_check(const struct target_jobs *jobs)
{
    return &jobs->check;
}

void target_jobs_step(struct target_jobs *jobs, struct target *target, const struct firmware_info *info,
                      struct feed *feed)
{
    const uint64_t now = host_now_ns();
    const bool has_new = jobs->first_new < jobs->count;
    const bool may_refresh = jobs->count && now >= jobs->refresh_due;
    /* The flash gets every other turn, since a wrong ELF file may bring new tasks without end. */
    jobs->verified_last =
        jobs->verifying && now >= jobs->verify_due && !(jobs->verified_last && (has_new || may_refresh));
    if (jobs->verified_last) {
        jobs->verify_due = now + VERIFY_NS;
        verify_block(jobs, target, info, feed);
    } else if (has_new) {
        struct named_object *subject = &jobs->subjects[jobs->first_new];
        look_at(subject, target, info, feed);
        if (subject->told || ++jobs->tries == QUICK_TRIES) {
            jobs->first_new++;
            jobs->tries = 0;
        }
    } else if (may_refresh) {
        jobs->refresh_due = now + REFRESH_NS;
        /* Until a new name is confirmed, its task's time goes to the old one, so it keeps its turn. */
        if (!task_reader_sees_new_name(&jobs->subjects[jobs->next_old].task) ||
            ++jobs->repeats > REPEAT_LIMIT) {
            jobs->next_old = (jobs->next_old + 1) % jobs->count;
            jobs->repeats = 0;
        }
        struct named_object *subject = &jobs->subjects[jobs->next_old];
        /* Unknown firmware keeps other things where the names were. */
        if (subject->kind == REQUEST_VECTOR || !subject->task.name.told ||
            jobs->check.result != FLASH_DIFFERS)
            look_at(subject, target, info, feed);
    }
}
