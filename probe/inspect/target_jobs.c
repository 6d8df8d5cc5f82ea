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

struct subject {
    enum request_kind kind;
    uint32_t id;
    bool told;
    uint64_t answer; /* the last that was told */
    uint64_t latest; /* that was read */
    struct task_reader task;
};

struct inspector {
    struct subject subjects[SUBJECT_LIMIT];
    size_t count, first_new, next_old;
    unsigned tries, repeats;
    uint16_t image;
    uint64_t refresh_due, verify_due;
    bool verifying, verified_last, mismatched;
    struct flash_check check;
};

struct inspector *inspector_new(void)
{
    return must_calloc(1, sizeof(struct inspector));
}

void inspector_free(struct inspector *inspector)
{
    free(inspector);
}

void inspector_follow(struct inspector *inspector, const struct request *request)
{
    if (inspector->count < SUBJECT_LIMIT && request->image == inspector->image)
        inspector->subjects[inspector->count++] =
            (struct subject){.kind = request->kind, .id = request->subject};
}

void inspector_set_image(struct inspector *inspector, uint16_t image, struct feed *feed)
{
    if (inspector->mismatched)
        feed_notice(
            feed, "earlier-mismatch", true,
            "For a while the target ran code that was not that of build %u, so the totals may have wrong "
            "names for that build, and tasks that never were.",
            inspector->image);
    feed_withdraw(feed, "elf-mismatch");
    inspector->mismatched = false;
    inspector->image = image;
    inspector->count = inspector->first_new = inspector->next_old = 0;
    inspector->tries = 0;
}

void inspector_verify(struct inspector *inspector)
{
    inspector->verifying = true;
    inspector->check = (struct flash_check){0};
}

/* A change counts at the second look, by when a new build that made it has been found. */
static bool is_news(struct subject *subject, uint64_t answer)
{
    const bool news = !subject->told || (subject->answer != answer && subject->latest == answer);
    subject->told = true;
    subject->latest = answer;
    if (news)
        subject->answer = answer;
    return news;
}

static void read_vector(struct subject *subject, struct target *target, struct feed *feed)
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
    const uint64_t answer = (handler & ~1U) | (uint64_t)(uint16_t)priority << 32;
    if (is_news(subject, answer))
        feed_note(feed, RECORD_VECTOR, number, answer, NULL);
}

static void look_at(struct subject *subject, struct target *target, const struct firmware_facts *facts,
                    struct feed *feed)
{
    if (subject->kind == REQUEST_VECTOR)
        read_vector(subject, target, feed);
    else
        subject->told =
            task_reader_look(&subject->task, subject->id, &facts->task_layout, &target->bus, feed);
}

static void verify_block(struct inspector *inspector, struct target *target,
                         const struct firmware_facts *facts, struct feed *feed)
{
    struct error why;
    flash_check_step(&inspector->check, &target->bus, facts);
    inspector->verifying = inspector->check.verdict == FLASH_UNFINISHED;
    if (inspector->check.verdict == FLASH_DIFFERS) {
        inspector->mismatched = true;
        flash_check_explain(&inspector->check, &why);
        feed_notice(feed, "elf-mismatch", true, "%s", why.message);
    } else if (inspector->check.verdict == FLASH_MATCHES) {
        feed_withdraw(feed, "elf-mismatch");
    }
}

void inspector_verify_now(struct inspector *inspector, struct target *target, struct feed *feed,
                          uint64_t most_ns)
{
    for (const uint64_t end = host_now_ns() + most_ns;
         inspector->verifying && bus_fine(&target->bus) && host_now_ns() < end;)
        verify_block(inspector, target, target->facts, feed);
}

const struct flash_check *inspector_flash_check(const struct inspector *inspector)
{
    return &inspector->check;
}

void inspector_step(struct inspector *inspector, struct target *target, const struct firmware_facts *facts,
                    struct feed *feed)
{
    const uint64_t now = host_now_ns();
    const bool has_new = inspector->first_new < inspector->count;
    const bool may_refresh = inspector->count && now >= inspector->refresh_due;
    /* The flash gets every other turn, since a wrong ELF file may bring new tasks without end. */
    inspector->verified_last = inspector->verifying && now >= inspector->verify_due &&
                               !(inspector->verified_last && (has_new || may_refresh));
    if (inspector->verified_last) {
        inspector->verify_due = now + VERIFY_NS;
        verify_block(inspector, target, facts, feed);
    } else if (has_new) {
        struct subject *subject = &inspector->subjects[inspector->first_new];
        look_at(subject, target, facts, feed);
        if (subject->told || ++inspector->tries == QUICK_TRIES) {
            inspector->first_new++;
            inspector->tries = 0;
        }
    } else if (may_refresh) {
        inspector->refresh_due = now + REFRESH_NS;
        /* Until a new name is confirmed, its task's time goes to the old one, so it keeps its turn. */
        if (!task_reader_sees_new_name(&inspector->subjects[inspector->next_old].task) ||
            ++inspector->repeats > REPEAT_LIMIT) {
            inspector->next_old = (inspector->next_old + 1) % inspector->count;
            inspector->repeats = 0;
        }
        struct subject *subject = &inspector->subjects[inspector->next_old];
        /* Unknown firmware keeps other things where the names were. */
        if (subject->kind == REQUEST_VECTOR || !subject->task.name.told ||
            inspector->check.verdict != FLASH_DIFFERS)
            look_at(subject, target, facts, feed);
    }
}
