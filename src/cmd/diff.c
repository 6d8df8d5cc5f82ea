#include "probe/base/signals.h"
#include "src/cli/input_pair.h"
#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/diff/difference.h"

static void warn(const char *prefix, const struct diagnostic *diagnostics, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (diagnostics[i].severity == SEVERITY_WARNING)
            tell_userf("%s%s", prefix, diagnostics[i].message);
}

static bool compare(const struct options *options, const struct side_options *inputs_options,
                    const struct run *inputs, struct stretches *const *stretches, struct error *error)
{
    struct side sides[] = {
        {.snapshot = inputs[0].snapshot, .store = inputs[0].store, .stretches = stretches[0]},
        {.snapshot = inputs[1].snapshot, .store = inputs[1].store, .stretches = stretches[1]}};
    if (!sides_select(&options->selection, sides, error))
        return false;
    struct stretches *windows[2];
    for (size_t i = 0; i < 2; i++)
        sides[i].windows = windows[i] = input_read_windows(inputs_options[i].session, inputs[i].snapshot);
    const struct difference difference = difference_make(sides);
    stretches_free(windows[0]);
    stretches_free(windows[1]);
    for (size_t i = 0; i < 2; i++)
        warn(i ? "B: " : "A: ", sides[i].snapshot->total.diagnostics,
             sides[i].snapshot->total.diagnostic_count);
    warn("", difference.diagnostics.items, difference.diagnostics.count);
    if (options->json)
        diff_print_json(stdout, &difference);
    else
        diff_print_text(stdout, &difference);
    difference_free(&difference);
    return finish_output(error);
}

static bool run_diff(const struct options *options, struct error *error)
{
    struct side_options sides[2];
    if (!input_pair_split(options, sides, error))
        return false;
    struct run inputs[2] = {0};
    struct stretches *const stretches[] = {stretches_follow(&sides[0].session.pipeline),
                                           stretches_follow(&sides[1].session.pipeline)};
    bool fine = run_read_whole(&inputs[0], sides[0].session, error);
    if (fine && signals_caught())
        signals_forget();
    fine = fine && run_read_whole(&inputs[1], sides[1].session, error) &&
           compare(options, sides, inputs, stretches, error);
    for (size_t i = 0; i < 2; i++) {
        run_close(&inputs[i]);
        stretches_free(stretches[i]);
    }
    return fine;
}

static const struct option_row rows[] = {
    {"input", 'i', OPTIONS_OWN, "SOURCE", "A, or the second time B",
     "usb[:SERIAL], openocd[:HOST:PORT], tcp:HOST:PORT, a path, or -", .take = take_paired_input},
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two captures by name, the largest change first",
    .operands = "A [ELF...] B [ELF...]",
    .details = "A recording or a snapshot has its own ELF files. Give a raw capture's after it, as in\n"
               "a.bin a.elf b.bin b.elf; a single one serves both. Options apply to both inputs.",
    .groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_SELECTION,
    .rows = rows,
    .rows_come_first = true,
    .take_file = take_paired_file,
    .own_size = sizeof(struct input_pair),
    .run = run_diff,
};
