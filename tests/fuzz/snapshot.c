/*
 * The bytes of a saved snapshot. One that is taken must survive being saved again, and is reported, compared
 * with itself, judged by rules, exported and drawn.
 */
#include "src/check/finding.h"
#include "src/export/export.h"
#include "src/saved/snapshot_codec.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reports.h"
#include "tests/fuzz/screens.h"
#include "tests/support/random.h"

#include <stdlib.h>
#include <string.h>

static void require_stable(const struct snapshot *snapshot)
{
    const struct wire_writer first = snapshot_encode(snapshot);
    const struct snapshot *again =
        snapshot_decode((struct wire_reader){first.bytes, first.bytes + first.size});
    REQUIRE(again);
    const struct wire_writer second = snapshot_encode(again);
    REQUIRE(first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0);
    snapshot_release(again);
    free(first.bytes);
    free(second.bytes);
}

static void judge(const struct snapshot *snapshot, struct image_store *store)
{
    static const char text[] = "SysTick.max<9us\nSysTick.p99<9cycles\nSysTick.jitter<1ms\nSysTick.rate>1Hz\n"
                               "idle.away<1ms\nidle.load<9%\ncpu.load<90%\n0x08000124.share<1%";
    static struct rule_list list;
    struct check_input checked = {.snapshot = snapshot, .store = store};
    struct error error;
    struct page page;
    REQUIRE(list.count || rules_parse(&list, (const uint8_t *)text, sizeof text - 1, NULL, &error));
    selection_resolve(&(struct selection){0}, snapshot, store, &checked.selected, &error);
    checked.functions = selection_functions(&checked.selected, &snapshot->total, store);
    struct finding *findings = must_calloc(list.count, sizeof *findings);
    for (size_t i = 0; i < list.count; i++)
        findings[i] = finding_make(&list.rules[i], &checked, true);
    check_print_json(page_open(&page), findings, list.count, &checked);
    free(page_close_json(&page));
    free(findings);
    hot_functions_free(&checked.functions);
}

static void export(const struct snapshot *snapshot, struct image_store *store)
{
    static const struct export_format *const formats[] = {&callgrind_format, &folded_format,
                                                          &flamegraph_format, &csv_format};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct page page;
        struct error error = {0};
        struct export_job job = {
            .cores = {{.snapshot = snapshot, .store = store}}, .core_count = 1, .to = page_open(&page)};
        selection_resolve(&(struct selection){0}, snapshot, store, &job.cores[0].selected, &error);
        REQUIRE(formats[i]->write(&job, &error) || error.message[0]);
        free(page_close_text(&page));
    }
}

void fuzz_one(struct input input)
{
    static struct image_store *store;
    struct error error;
    store = store ? store : image_store_open(&error);
    const struct snapshot *snapshot =
        snapshot_decode((struct wire_reader){input.bytes, input.bytes + input.size});
    if (!snapshot)
        return;
    REQUIRE(snapshot_is_saved(snapshot) && snapshot->state == CAPTURE_ENDED);
    require_stable(snapshot);
    free(report_as_json(snapshot, store));
    report_as_text(snapshot, store);
    report_against_itself(snapshot, store);
    judge(snapshot, store);
    export(snapshot, store);
    draw_views(snapshot, &snapshot->total, store);
    snapshot_release(snapshot);
}

static void put_field(struct wire_writer *to, const struct wire_field *field)
{
    if (field->type == WIRE_NUMBER)
        wire_put_number(to, (uint32_t)field->tag, field->number);
    else if (field->type == WIRE_REAL)
        wire_put_real(to, (uint32_t)field->tag, field->real);
    else if (field->type == WIRE_BYTES)
        wire_put_bytes(to, (uint32_t)field->tag, field->bytes.at,
                       (size_t)(field->bytes.end - field->bytes.at));
}

/* 0 unless the bytes are all fields. */
static uint32_t count_fields(struct wire_reader bytes)
{
    uint32_t count = 0;
    for (struct wire_field field; wire_next(&bytes, &field);)
        count++;
    return bytes.at == bytes.end ? count : 0;
}

static void put_changed_value(struct wire_writer *to, struct wire_field field, uint64_t *state)
{
    static const double reals[] = {0, -1, 1, 0.5, 2, 1e-300, 1e-9, 1e9, 1e19, 1e20, -1e20};
    uint8_t bytes[4096];
    const uint64_t power = UINT64_C(1) << random_between(state, 0, 63);
    const uint64_t numbers[] = {0, random_between(state, 1, 20), power, power - 1, UINT64_MAX};
    field.number = numbers[random_next(state) % COUNT_OF(numbers)];
    field.real = reals[random_next(state) % COUNT_OF(reals)];
    if (field.type == WIRE_BYTES) {
        const size_t size = MIN_OF((size_t)(field.bytes.end - field.bytes.at), sizeof bytes);
        memcpy(bytes, field.bytes.at, size);
        field.bytes = (struct wire_reader){bytes, bytes + LLVMFuzzerMutate(bytes, size, sizeof bytes)};
    }
    put_field(to, &field);
}

/* Copies the fields, but for one, which is changed somewhere inside, dropped or doubled. */
// NOLINTNEXTLINE(misc-no-recursion): each level takes some of the input
static void put_changed(struct wire_writer *to, struct wire_reader from, uint64_t *state)
{
    const uint32_t fields = count_fields(from);
    REQUIRE(fields);
    /* Half of the time, a field is as likely as it is long, or the rows would seldom be reached. */
    const uint8_t *place = from.at + random_next(state) % (size_t)(from.end - from.at);
    const uint32_t number = random_next(state) & 1 ? random_between(state, 1, fields) : 0;
    uint32_t count = 0;
    const uint8_t *start = from.at;
    for (struct wire_field field; wire_next(&from, &field); start = from.at) {
        const bool chosen = number ? ++count == number : start <= place && place < from.at;
        const uint32_t change = chosen ? random_between(state, 0, 31) : 0;
        if (!chosen || change < 2) {
            for (uint32_t copies = chosen ? 2 * change : 1; copies; copies--)
                put_field(to, &field);
        } else if (field.type == WIRE_BYTES && count_fields(field.bytes)) {
            const size_t begun = wire_begin(to, (uint32_t)field.tag);
            put_changed(to, field.bytes, state);
            wire_end(to, begun);
        } else {
            put_changed_value(to, field, state);
        }
    }
}

/* Lengths nest, so a change that is blind to the fields is nearly always refused. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed)
{
    uint64_t state = seed;
    if (random_between(&state, 0, 7) == 0)
        return LLVMFuzzerMutate(bytes, size, most);
    for (uint32_t left = random_between(&state, 1, 8); left; left--) {
        const struct wire_reader whole = {bytes, bytes + size};
        struct wire_writer changed = {0};
        if (count_fields(whole))
            put_changed(&changed, whole, &state);
        if (changed.size && changed.size <= most)
            memcpy(bytes, changed.bytes, size = changed.size);
        free(changed.bytes);
    }
    return size;
}
