#include "src/listing/instruction_listing.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/format/json_lines.h"
#include "src/listing/instruction_counts.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <stdlib.h>

struct instruction_listing {
    FILE *to;
    struct listing_choices options;
    struct instruction_counts *counts; /* NULL unless they are wanted */
    struct image_store *store;
    uint16_t build;
    uint64_t instructions, gaps, misfits;
};

static void begin_line(const struct instruction_listing *listing, const char *event)
{
    fprintf(listing->to, listing->options.json ? "{\"event\":\"%s\"" : "%s", event);
}

static void end_line(const struct instruction_listing *listing)
{
    fputs(listing->options.json ? "}\n" : "\n", listing->to);
}

static void print_instruction(const struct instruction_listing *listing, struct traced_step step)
{
    FILE *to = listing->to;
    const struct function *function =
        firmware_function_at(image_store_firmware(listing->store, listing->build), step.address);
    const struct location *location =
        image_store_locate(listing->store, listing->build, step.address, LOOKUP_WAIT);
    const struct frame *frame = location->depth ? location->frames : NULL;
    if (listing->options.json) {
        begin_line(listing, "instruction");
        json_line_number(to, "address", true, step.address);
        json_line_text(to, "function", function ? function->name : NULL);
        json_line_text(to, "file", frame ? frame->file : NULL);
        json_line_number(to, "line", frame, frame ? frame->line : 0);
        fprintf(to, ",\"passed\":%s",
                step.traits & TRACED_MAY_HAVE_FAILED ? "null"
                : step.traits & TRACED_FAILED        ? "false"
                                                     : "true");
        return;
    }
    fprintf(to, "0x%08" PRIx32 " %c ", step.address, traced_outcome(step));
    text_write_plain(to, function ? function->name : "", "");
    if (frame) {
        fputs("  ", to);
        text_write_plain(to, name_of_file(frame->file), "");
        fprintf(to, ":%" PRIu32, frame->line);
    }
}

static void print_exception(const struct instruction_listing *listing, uint16_t number)
{
    struct name_buffer buffer;
    const char *name =
        number && number < EXCEPTION_COUNT
            ? name_interrupt(image_store_names(listing->store, listing->build), number, &buffer)
            : "";
    if (listing->options.json) {
        json_line_number(listing->to, "number", number, number);
        json_line_text(listing->to, "name", number ? name : NULL);
    } else if (number) {
        fprintf(listing->to, " %u ", number);
        text_write_plain(listing->to, name, "");
    }
}

static void print_gap(const struct instruction_listing *listing, unsigned gap)
{
    fprintf(listing->to, listing->options.json ? ",\"cause\":\"%s\"" : ": %s",
            listing->options.json ? trace_gap_words(gap).name : trace_gap_words(gap).words);
}

static void print_step(const struct instruction_listing *listing, struct traced_step step)
{
    static const char *const names[] = {
        [TRACED_EXCEPTION] = "exception", [TRACED_RETURN] = "return", [TRACED_GAP] = "gap"};
    if (step.kind == TRACED_INSTRUCTION)
        print_instruction(listing, step);
    else
        begin_line(listing, names[step.kind]);
    if (step.kind == TRACED_EXCEPTION)
        print_exception(listing, step.value);
    else if (step.kind == TRACED_GAP)
        print_gap(listing, step.value);
    end_line(listing);
}

static void take_steps(void *context, const struct traced_step *steps, size_t count,
                       struct image_store *store, uint16_t build)
{
    struct instruction_listing *listing = context;
    listing->store = store;
    listing->build = build;
    listing->instructions += count;
    for (const struct traced_step *step = steps; step < steps + count; step++) {
        if (step->kind == TRACED_INSTRUCTION)
            continue;
        listing->instructions--;
        listing->gaps +=
            step->kind == TRACED_GAP && step->value != TRACE_GAP_OFF && step->value != TRACE_GAP_HALT;
        listing->misfits += step->kind == TRACED_GAP && step->value == TRACE_GAP_MISFIT;
    }
    if (listing->counts)
        instruction_counts_take(listing->counts, build, steps, count);
    for (size_t i = 0; !listing->counts && i < count; i++)
        print_step(listing, steps[i]);
}

static void print_packet(void *context, const struct etm_packet *packet, struct image_store *store,
                         uint16_t build)
{
    static const char *const names[] = {
        [ETM_OTHER] = "other",   [ETM_ALIGNED] = "aligned", [ETM_SYNC] = "sync",
        [ETM_ATOMS] = "atoms",   [ETM_ADDRESS] = "address", [ETM_EXCEPTION] = "exception",
        [ETM_RETURN] = "return", [ETM_CYCLES] = "cycles",   [ETM_GAP] = "gap"};
    struct instruction_listing *listing = context;
    const bool json = listing->options.json;
    char atoms[33] = "";
    listing->store = store;
    listing->build = build;
    for (uint32_t i = 0; i < packet->atom_count; i++)
        atoms[i] = packet->atoms >> i & 1 ? 'E' : 'N';
    begin_line(listing, packet->kind == ETM_EXCEPTION && !packet->is_entry ? "stop" : names[packet->kind]);
    if (packet->kind == ETM_ATOMS)
        fprintf(listing->to, json ? ",\"atoms\":\"%s\"" : " %s", atoms);
    if (packet->is_entry)
        print_exception(listing, packet->exception);
    if (packet->kind == ETM_GAP)
        print_gap(listing, packet->gap);
    if (packet->has_address)
        fprintf(listing->to, json ? ",\"address\":%" PRIu32 : " 0x%08" PRIx32, packet->address);
    if (packet->cancels)
        fputs(json ? ",\"cancels\":true" : " cancels", listing->to);
    end_line(listing);
}

struct instruction_listing *instruction_listing_new(FILE *to, struct listing_choices options)
{
    struct instruction_listing *listing = must_calloc(1, sizeof *listing);
    listing->to = to;
    listing->options = options;
    listing->counts = options.counts ? instruction_counts_new() : NULL;
    return listing;
}

void instruction_listing_free(struct instruction_listing *listing)
{
    instruction_counts_free(listing->counts);
    free(listing);
}

struct instruction_sink instruction_listing_sink(struct instruction_listing *listing)
{
    return listing->options.packets ? (struct instruction_sink){NULL, print_packet, listing}
                                    : (struct instruction_sink){take_steps, NULL, listing};
}

void instruction_listing_end(struct instruction_listing *listing, struct error *remark)
{
    if (listing->counts)
        instruction_counts_print(listing->counts, listing->to, listing->store, listing->options.json,
                                 listing->gaps);
    if (listing->misfits)
        error_set(remark,
                  "In %" PRIu64
                  " places the trace does not fit the code, and the instructions just before each may "
                  "be wrong. Bytes were lost, or the ELF file is not the one that ran.",
                  listing->misfits);
    else if (!listing->options.packets && !listing->instructions)
        error_set(remark, "Instructions are listed only with the ELF file that ran.");
}
