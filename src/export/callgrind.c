/* For KCachegrind and callgrind_annotate: samples by file, line and instruction, or the graph of calls. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/export/stacks.h"
#include "src/query/call_summary.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum position {
    POSITION_OBJECT,
    POSITION_FILE,
    POSITION_FUNCTION,
    POSITION_COUNT
};

struct writer {
    struct export_job *job;
    char *current[POSITION_COUNT]; /* NULL before the first */
    char *inner_file;
    uint64_t names; /* written so far */
};

/* A name such as "(sleep)" or "(1) x" could pass for a reference to an earlier one, unless it has a number.
 */
static void write_name(struct writer *writer, const char *key, const char *name)
{
    fprintf(writer->job->to, "%s=(%" PRIu64 ") ", key, ++writer->names);
    text_write_plain(writer->job->to, name, "");
    fputc('\n', writer->job->to);
}

/* Returns whether it differs from the one before. */
static bool remember(char **current, const char *name)
{
    if (*current && strcmp(*current, name) == 0)
        return false;
    free(*current);
    *current = must_strdup(name);
    return true;
}

static void enter(struct writer *writer, const char *const names[POSITION_COUNT])
{
    static const char *const keys[POSITION_COUNT] = {"ob", "fl", "fn"};
    bool changed = false;
    for (size_t i = 0; i < POSITION_COUNT; i++)
        changed |= remember(&writer->current[i], names[i]);
    for (size_t i = 0; changed && i < POSITION_COUNT; i++)
        write_name(writer, keys[i], names[i]);
    if (changed)
        remember(&writer->inner_file, names[POSITION_FILE]);
}

static const char *object_of(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    return firmware && address % 2 == 0 && firmware_file_at(firmware, address, &file)
               ? firmware_path(firmware, file)
               : "???";
}

/* As objdump finds it in the ELF file. */
static uint32_t linked_address(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    if (address % 2)
        return 0;
    return firmware && firmware_file_at(firmware, address, &file) ? address - firmware_offset(firmware, file)
                                                                  : address;
}

static void write_site(void *context, const struct site *site)
{
    struct writer *writer = context;
    const struct firmware *firmware = image_store_firmware(writer->job->cores->store, site->build);
    const struct location *location = site->location;
    const struct frame nowhere = {.file = "???"}, *inner = location->depth ? location->frames : &nowhere;
    const struct frame *outer = location->depth ? &location->frames[location->depth - 1] : &nowhere;
    if (!site->amount)
        return;
    enter(writer, (const char *[]){object_of(firmware, site->address), outer->file, site->function});
    if (remember(&writer->inner_file, inner->file))
        write_name(writer, "fi", inner->file);
    fprintf(writer->job->to, "0x%" PRIx32 " %" PRIu32 " %" PRIu64 "\n",
            linked_address(firmware, site->address), inner->line, site->amount);
}

struct place {
    const char *names[POSITION_COUNT];
    uint32_t address, line;
    struct name_buffer buffer;
};

static void find_start(const struct export_core *core, uint16_t build, uint32_t address, struct place *place)
{
    const struct firmware *firmware = image_store_firmware(core->store, build);
    const struct location *location =
        hot_site_locate(core->store, &(struct sample_count){address, .build = build}, LOOKUP_WAIT);
    const struct frame *frame = location->depth ? &location->frames[location->depth - 1] : NULL;
    const struct hot_function code = address % 2
                                         ? (struct hot_function){.address = address}
                                         : called_code(core->store, build, address, core->snapshot->build);
    place->names[POSITION_OBJECT] = object_of(firmware, address);
    place->names[POSITION_FILE] = frame ? frame->file : "???";
    place->names[POSITION_FUNCTION] = name_function(&code, &place->buffer);
    place->address = linked_address(firmware, address);
    place->line = frame ? frame->line : 0;
}

/* The cost of a call lies at the start of the caller. */
static void write_edge(struct writer *writer, const struct place *from, const struct place *to,
                       uint64_t calls, uint64_t inclusive)
{
    static const char *const keys[POSITION_COUNT] = {"cob", "cfi", "cfn"};
    enter(writer, from->names);
    if (remember(&writer->inner_file, from->names[POSITION_FILE]))
        write_name(writer, "fi", from->names[POSITION_FILE]);
    for (size_t i = 0; i < POSITION_COUNT; i++)
        write_name(writer, keys[i], to->names[i]);
    fprintf(writer->job->to,
            "calls=%" PRIu64 " 0x%" PRIx32 " %" PRIu32 "\n0x%" PRIx32 " %" PRIu32 " %" PRIu64 "\n", calls,
            to->address, to->line, from->address, from->line, inclusive);
}

static void write_call(struct writer *writer, const struct call_figures *path,
                       const struct call_figures *caller, uint64_t inclusive)
{
    struct place own, from;
    find_start(writer->job->cores, path->build, path->address, &own);
    enter(writer, own.names);
    fprintf(writer->job->to, "0x%" PRIx32 " %" PRIu32 " %.0f\n", own.address, own.line, path->self.cycles);
    if (!caller)
        return;
    find_start(writer->job->cores, caller->build, caller->address, &from);
    write_edge(writer, &from, &own, MAX_OF(path->calls, path->measured), inclusive);
}

/* Samples do not count calls, so each path stands for one. */
static void write_samples(struct writer *writer, const struct stack_tree *tree)
{
    struct site_request request = tree->request.sites;
    const struct figures ends = stack_ends_as_samples(request.figures);
    request.figures = tree->request.origin == ORIGIN_INFERRED ? request.figures : &ends;
    request.with_lines = true;
    sites_visit(request, write_site, writer);
    free((void *)ends.samples);
    for (const struct stack_node *node = tree->nodes; node < tree->nodes + tree->tree.count; node++) {
        const struct stack_node *caller = &tree->nodes[node->parent];
        struct place own, from;
        if (node->depth <= 2 || !node->total)
            continue;
        find_start(writer->job->cores, node->build, node->address, &own);
        find_start(writer->job->cores, caller->build, caller->address, &from);
        own.names[POSITION_FUNCTION] = node->name;
        from.names[POSITION_FUNCTION] = caller->name;
        write_edge(writer, &from, &own, 1, node->total);
    }
}

/* What is under a call that never returned still counts towards it, so that the costs add up. */
static void write_calls(struct writer *writer)
{
    struct export_job *job = writer->job;
    const struct measurements *measured = &job->cores->snapshot->total.measurements;
    uint64_t *inclusive = must_calloc(measured->call_count, sizeof *inclusive);
    for (size_t i = measured->call_count; i-- > 0;) {
        const struct call_figures *path = &measured->calls[i];
        const bool wanted = job->cores->selected.contexts[path->context], is_root = path->caller == NO_CALLER;
        inclusive[i] += whole_part(path->self.cycles);
        if (!is_root)
            inclusive[path->caller] += inclusive[i];
        if (wanted && (path->calls || path->measured))
            write_call(writer, path, is_root ? NULL : &measured->calls[path->caller], inclusive[i]);
    }
    free(inclusive);
}

static bool write_callgrind(struct export_job *job, struct error *error)
{
    struct writer writer = {.job = job};
    (void)error;
    fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: ", job->to);
    text_write_plain(job->to, job->cores->snapshot->source, "");
    struct stack_tree tree = stack_tree_make(stacks_choose(job, false));
    stacks_count(job, &tree);
    const struct share_words words = stacks_words(job, &tree);
    if (words.text[0])
        fprintf(job->to, "\ndesc: Certainty: %s", words.text);
    fputs("\npositions: instr line\n", job->to);
    if (tree.request.origin == ORIGIN_CALLS) {
        fputs("events: Cycles\n\n", job->to);
        write_calls(&writer);
    } else {
        fputs("event: Samples : PC samples\nevents: Samples\n\n", job->to);
        write_samples(&writer, &tree);
    }
    stack_tree_free(&tree);
    fprintf(job->to, "\ntotals: %" PRIu64 "\n", job->written);
    for (size_t i = 0; i < POSITION_COUNT; i++)
        free(writer.current[i]);
    free(writer.inner_file);
    return true;
}

const struct export_format callgrind_format = {
    .name = "callgrind", .input = EXPORT_FIGURES, .unit = "samples", .write = write_callgrind};
