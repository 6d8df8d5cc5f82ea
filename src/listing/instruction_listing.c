#include "src/listing/instruction_listing.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/etm/flow.h"
#include "src/etm/link.h"
#include "src/format/json_lines.h"
#include "src/listing/instruction_counts.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <stdlib.h>

struct instruction_listing {
    FILE *to;
    struct instruction_options options;
    struct etm_link *link;
    struct flow *flow;
    struct instruction_counts *counts; /* NULL unless they are wanted */
    struct image_store *store;
    uint16_t build;
    uint64_t instructions, gaps, misfits;
};

static const struct {
    const char *name, *words;
} gaps[] = {
    [ETM_GAP_OFF] = {"off", "trace was off"},
    [ETM_GAP_OVERFLOW] = {"overflow", "the ETM overflowed"},
    [ETM_GAP_HALT] = {"halt", "the core was halted"},
    [ETM_GAP_LINK] = {"link", "bytes were lost on the link"},
    [ETM_GAP_BAD_PACKET] = {"bad-packet", "a packet is damaged"},
    [ETM_GAP_UNDECODED] = {"undecoded", "a packet of speculation, conditions or cycle counts is not decoded"},
    [ETM_GAP_NO_CODE] = {"no-code", "the code is in no ELF file"},
    [ETM_GAP_MISFIT] = {"misfit", "the trace does not fit the code"},
};

static void begin_line(const struct instruction_listing *listing, const char *event)
{
    fprintf(listing->to, listing->options.json ? "{\"event\":\"%s\"" : "%s", event);
}

static void end_line(const struct instruction_listing *listing)
{
    fputs(listing->options.json ? "}\n" : "\n", listing->to);
}

static void print_instruction(const struct instruction_listing *listing, const struct flow_event *event)
{
    FILE *to = listing->to;
    const struct function *function =
        firmware_function_at(image_store_firmware(listing->store, listing->build), event->address);
    const struct location *location =
        image_store_locate(listing->store, listing->build, event->address, LOOKUP_WAIT);
    const struct frame *frame = location->depth ? location->frames : NULL;
    if (listing->options.json) {
        begin_line(listing, "instruction");
        json_line_number(to, "address", true, event->address);
        json_line_text(to, "function", function ? function->name : NULL);
        json_line_text(to, "file", frame ? frame->file : NULL);
        json_line_number(to, "line", frame, frame ? frame->line : 0);
        fprintf(to, ",\"passed\":%s",
                event->outcome == FLOW_UNKNOWN  ? "null"
                : event->outcome == FLOW_PASSED ? "true"
                                                : "false");
        return;
    }
    fprintf(to, "0x%08" PRIx32 " %c ", event->address, " -?"[event->outcome]);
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
        number < EXCEPTION_COUNT
            ? name_interrupt(image_store_names(listing->store, listing->build), number, &buffer)
            : "";
    if (listing->options.json) {
        json_line_number(listing->to, "number", true, number);
        json_line_text(listing->to, "name", name);
    } else {
        fprintf(listing->to, " %u ", number);
        text_write_plain(listing->to, name, "");
    }
}

static void print_gap(const struct instruction_listing *listing, enum etm_gap gap)
{
    fprintf(listing->to, listing->options.json ? ",\"cause\":\"%s\"" : ": %s",
            listing->options.json ? gaps[gap].name : gaps[gap].words);
}

static void take_event(void *context, const struct flow_event *event)
{
    static const char *const names[] = {
        [FLOW_EXCEPTION] = "exception", [FLOW_RETURN] = "return", [FLOW_GAP] = "gap"};
    struct instruction_listing *listing = context;
    listing->instructions += event->kind == FLOW_INSTRUCTION;
    listing->gaps += event->kind == FLOW_GAP && event->gap != ETM_GAP_OFF && event->gap != ETM_GAP_HALT;
    listing->misfits += event->kind == FLOW_GAP && event->gap == ETM_GAP_MISFIT;
    if (listing->counts) {
        instruction_counts_take(listing->counts, listing->build, event);
        return;
    }
    if (event->kind == FLOW_INSTRUCTION)
        print_instruction(listing, event);
    else
        begin_line(listing, names[event->kind]);
    if (event->kind == FLOW_EXCEPTION)
        print_exception(listing, event->exception);
    else if (event->kind == FLOW_GAP)
        print_gap(listing, event->gap);
    end_line(listing);
}

static void print_packet(void *context, unsigned version, const struct etm_packet *packet)
{
    static const char *const names[] = {
        [ETM_OTHER] = "other",   [ETM_ALIGNED] = "aligned", [ETM_SYNC] = "sync",
        [ETM_ATOMS] = "atoms",   [ETM_ADDRESS] = "address", [ETM_EXCEPTION] = "exception",
        [ETM_RETURN] = "return", [ETM_GAP] = "gap"};
    const struct instruction_listing *listing = context;
    const bool json = listing->options.json;
    char atoms[33] = "";
    (void)version;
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

struct instruction_listing *instruction_listing_new(FILE *to, struct instruction_options options)
{
    struct instruction_listing *listing = must_calloc(1, sizeof *listing);
    listing->to = to;
    listing->options = options;
    listing->flow = flow_new((struct flow_sink){take_event, listing});
    listing->link = etm_link_new(options.packets ? (struct etm_sink){print_packet, listing}
                                                 : (struct etm_sink){flow_take, listing->flow},
                                 options.stream);
    listing->counts = options.counts ? instruction_counts_new() : NULL;
    return listing;
}

void instruction_listing_free(struct instruction_listing *listing)
{
    instruction_counts_free(listing->counts);
    etm_link_free(listing->link);
    flow_free(listing->flow);
    free(listing);
}

bool instruction_listing_take(struct instruction_listing *listing, const struct link_bytes *bytes)
{
    if (!bytes->size || bytes->build != listing->build) {
        etm_link_flush(listing->link, true);
        flow_end(listing->flow);
    }
    listing->store = bytes->store;
    listing->build = bytes->build;
    flow_use(listing->flow, image_store_firmware(bytes->store, bytes->build));
    etm_link_feed(listing->link, bytes->bytes, bytes->size);
    return flow_is_sound(listing->flow);
}

bool instruction_listing_end(struct instruction_listing *listing, struct error *remark, struct error *error)
{
    etm_link_flush(listing->link, false);
    flow_end(listing->flow);
    if (!flow_is_sound(listing->flow))
        return error_set(
            error, "The code has loop instructions of Armv8.1-M, as for a Cortex-M55 or M85, whose trace "
                   "cannot be followed. Build without them, or give --packets.");
    if (!etm_link_version(listing->link))
        return error_set(
            error, "The input has no instruction trace. That needs an ETM that the firmware or a debugger "
                   "has turned on, and at least one of its syncs, which come every 1,024 bytes.");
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
    return true;
}
