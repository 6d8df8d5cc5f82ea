#include "src/query/fault_json.h"

#include "src/format/json_fields.h"
#include "src/query/fault_lines.h"
#include "src/query/names.h"

#include <inttypes.h>

static json_t *put_place(json_t *row, const struct code_place *place)
{
    put(row, "address", whole_if(place->address % 2 == 0, place->address));
    put(row, "function", text(place->function));
    put(row, "file", text(place->file));
    put(row, "line", whole_if(place->file, place->line));
    return row;
}

void backtrace_json_put(json_t *row, const struct backtrace *backtrace, struct image_store *store,
                        uint16_t build)
{
    struct code_place places[CODE_PLACE_LIMIT];
    const size_t count = backtrace_places(backtrace, store, build, LOOKUP_WAIT, places);
    json_t *names = count ? json_array() : json_null(), *frames = count ? json_array() : json_null();
    for (const struct code_place *place = places; place < places + count; place++) {
        char address[16];
        snprintf(address, sizeof address, "0x%08" PRIx32, place->address);
        json_array_append_new(names, text(place->function ? place->function : address));
        json_t *frame = put_place(add_row(frames), place);
        put(frame, "inlined", json_boolean(place->is_inlined));
        put(frame, "preempted", json_boolean(place->is_preempted));
    }
    put(row, "backtrace", names);
    put(row, "backtrace_whole", count ? json_boolean(backtrace_is_whole(backtrace)) : json_null());
    put(row, "places", frames);
}

static json_t *registers(const struct fault_reading *reading)
{
    static const char *const names[STACKED_COUNT] = {"r0", "r1", "r2", "r3", "r12", "lr", "pc", "xpsr"};
    json_t *object = json_object();
    put(object, "cfsr", whole_if(reading->flags & FAULT_HAS_STATUS, reading->cfsr));
    put(object, "hfsr", whole_if(reading->flags & FAULT_HAS_STATUS, reading->hfsr));
    put(object, "mmfar", whole_if(reading->cfsr & FAULT_MMARVALID, reading->mmfar));
    put(object, "bfar", whole_if(reading->cfsr & FAULT_BFARVALID, reading->bfar));
    for (size_t i = 0; i < STACKED_COUNT; i++)
        put(object, names[i], whole_if(reading->proof, reading->stacked[i]));
    return object;
}

static json_t *console(const struct fault *fault)
{
    char lines[FAULT_CONSOLE_SIZE], *rest;
    json_t *array = json_array();
    memcpy(lines, fault->console, sizeof lines);
    for (const char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        json_array_append_new(array, text(line));
    return array;
}

static json_t *context_name(const struct snapshot *snapshot, const struct firmware *names, uint16_t context)
{
    struct name_buffer buffer;
    return context == CONTEXT_THREAD || context == CONTEXT_UNKNOWN
               ? json_null()
               : text(name_context(names, &snapshot->total, context, &buffer));
}

static void put_fault(json_t *row, const struct snapshot *snapshot, const struct fault *fault,
                      struct image_store *store)
{
    static const char *const proofs[FRAME_PROOF_COUNT] = {NULL, "uncertain", "checked", "exact"};
    static const char *const outcomes[OUTCOME_COUNT] = {NULL, "returned", "stayed", "reset"};
    const struct fault_reading *reading = &fault->reading;
    const struct firmware *names = image_store_names(store, fault->build);
    json_t *samples = json_array();
    for (size_t i = 0; i < fault->sample_count; i++) {
        const struct code_place place =
            sample_place(fault->samples[i].address, store, fault->build, LOOKUP_WAIT);
        put(put_place(add_row(samples), &place), "context",
            context_name(snapshot, names, fault->samples[i].context));
    }
    json_t *instructions = fault->instruction_count ? json_array() : json_null();
    for (size_t i = fault->instruction_count; i--;) {
        const struct code_place place =
            sample_place(fault->instructions[i], store, fault->build, LOOKUP_WAIT);
        put_place(add_row(instructions), &place);
    }
    uint32_t address;
    const bool has_address = fault_address(reading, &address);
    put(row, "number", whole(fault->number));
    put(row, "seconds", fault->seconds >= 0 ? real(fault->seconds) : json_null());
    put(row, "cycle", whole_if(fault->is_traced && fault->cycle, fault->cycle));
    put(row, "exact_time", json_boolean(fault->is_timed));
    put(row, "traced", json_boolean(fault->is_traced));
    put(row, "before_capture", json_boolean(reading->flags & FAULT_WAS_EARLIER));
    put(row, "exception", whole_if(reading->exception, reading->exception));
    put(row, "name", text(fault_name(fault)));
    put(row, "locked_up", json_boolean(reading->flags & FAULT_LOCKED_UP));
    put(row, "cause", text(fault_cause(fault).text));
    put(row, "address", whole_if(has_address, address));
    put(row, "outcome", text(outcomes[fault->outcome]));
    put(row, "task", context_name(snapshot, names, fault->task));
    put(row, "interrupt", context_name(snapshot, names, fault->interrupt));
    put(row, "build", whole(fault->build));
    put(row, "pc", whole_if(reading->proof, reading->stacked[STACKED_PC]));
    put(row, "frame", text(proofs[reading->proof]));
    backtrace_json_put(row, &reading->backtrace, store, fault->build);
    put(row, "registers", registers(reading));
    put(row, "samples", samples);
    put(row, "instructions", instructions);
    put(row, "console", console(fault));
}

json_t *faults_json(const struct snapshot *snapshot, struct image_store *store)
{
    json_t *array = json_array();
    for (size_t i = 0; i < snapshot->fault_count; i++)
        put_fault(add_row(array), snapshot, &snapshot->faults[i], store);
    return array;
}
