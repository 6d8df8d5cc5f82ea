/*
 * Writes the trace of scenario.h to standard output, for tests of the program.
 *
 *   make-trace [--cycles N] [--seed N] [--elf simple.elf] [--truth FILE.json] [--framing
 * itm|tpiu|oflow|two-cores]
 *              [--lost PER-MILLE] [--delayed PER-MILLE] [--wrong-baud]
 *              [--no-timestamps] [--no-samples] [--no-exceptions] [--tasks-on-port] [--every-halfword]
 *
 * Read it with --clock 72M --tasks dwt:0 (or port:1). The default is 18,000,000 cycles, a quarter of a
 * second. With --elf, the tasks control_task and logger_task run fir_filter and crc_block, and idle_task
 * sleeps.
 */
#include "src/elf/firmware.h"
#include "tests/support/scenario.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t place_sample(const void *firmware, uint32_t address)
{
    size_t file;
    for (enum spot spot;
         (spot = firmware_spot(firmware, address, &file)) == SPOT_BETWEEN || spot == SPOT_UNLIKELY;)
        address -= 2;
    return address;
}

static bool place_code(struct scenario *scenario, const char *path)
{
    static const char *const names[ACTOR_IDLE] = {"PendSV_Handler", "SysTick_Handler", "TIM2_IRQHandler",
                                                  "ADC_IRQHandler", "fir_filter",      "crc_block"};
    struct error error;
    struct firmware *firmware = firmware_open(&(struct firmware_file){.path = path}, 1, &error);
    if (!firmware)
        return fprintf(stderr, "%s\n", error.message) < 0;
    for (uint32_t address = 0x08000000; address < 0x08004000; address += 2) {
        const struct function *function = firmware_function_at(firmware, address);
        for (size_t actor = 0; function && actor < ACTOR_IDLE; actor++) {
            if (strcmp(function->name, names[actor]) == 0) {
                scenario->code[actor].address = function->address;
                scenario->code[actor].size = function->size;
            }
        }
    }
    scenario->firmware = firmware;
    scenario->place_sample = place_sample;
    return true;
}

/* In the shape of the JSON report. */
static bool write_truth(const char *path, const struct truth *truth)
{
    FILE *to = fopen(path, "w");
    if (!to)
        return false;
    fprintf(to,
            "{\"cycles\": %" PRIu64 ", \"thread_cycles\": %" PRIu64 ", \"context_switches\": %" PRIu64
            ", \"interrupts\": [",
            truth->cycles, truth->thread_cycles, truth->switches);
    for (unsigned actor = 0; actor < ACTOR_COUNT; actor++) {
        const struct actor_truth *row = &truth->actors[actor];
        fputs(actor == ACTOR_CONTROL ? "], \"tasks\": [" : actor ? ", " : "", to);
        if (actor >= ACTOR_CONTROL)
            fprintf(to, "{\"id\": %" PRIu32 ", \"cycles\": %" PRIu64, scenario_ids[actor], row->self);
        else
            fprintf(to,
                    "{\"number\": %" PRIu32 ", \"count\": %" PRIu64 ", \"self_cycles\": {\"total\": %" PRIu64
                    ", \"min\": %" PRIu64 ", \"max\": %" PRIu64 "}",
                    scenario_ids[actor], row->runs, row->self, row->self_min, row->self_max);
        fprintf(to, ", \"samples\": %" PRIu64 "}", row->samples);
    }
    fputs("]}\n", to);
    return fclose(to) == 0;
}

static struct bytes wrap(struct bytes trace, const char *framing, struct scenario scenario)
{
    struct bytes streams[2] = {trace}, out;
    struct truth unused;
    const bool two = strcmp(framing, "two-cores") == 0;
    scenario.cycles /= 2;
    if (two)
        streams[1] = scenario_run(&scenario, &unused);
    if (two || strcmp(framing, "tpiu") == 0)
        out = encode_tpiu(streams, (const uint8_t[]){1, 2}, two ? 2 : 1, (struct tpiu_style){.idleness = 10},
                          scenario.seed);
    else if (strcmp(framing, "oflow") == 0)
        out = encode_oflow(&trace, 1, 1024, scenario.seed);
    else if (strcmp(framing, "wrong-baud") == 0)
        out = receive_at_wrong_baud(&trace, 1.5, scenario.seed);
    else
        return trace;
    bytes_free(&streams[0]);
    bytes_free(&streams[1]);
    return out;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"cycles", 1, NULL, 'c'},        {"seed", 1, NULL, 's'},
        {"elf", 1, NULL, 'e'},           {"truth", 1, NULL, 't'},
        {"framing", 1, NULL, 'f'},       {"lost", 1, NULL, 'l'},
        {"delayed", 1, NULL, 'd'},       {"wrong-baud", 0, NULL, 'w'},
        {"no-timestamps", 0, NULL, 'T'}, {"no-samples", 0, NULL, 'S'},
        {"no-exceptions", 0, NULL, 'E'}, {"every-halfword", no_argument, NULL, 'H'},
        {"tasks-on-port", 0, NULL, 'P'}, {0}};
    struct scenario scenario = {.seed = 1, .cycles = 18000000};
    const char *framing = "itm", *truth_path = NULL;
    bool every_halfword = false;
    for (int code; (code = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        const char *argument = optarg ? optarg : "";
        const uint64_t number = strtoull(argument, NULL, 10);
        if (code == '?' || (code == 'e' && !place_code(&scenario, argument)))
            return 2;
        scenario.cycles = code == 'c' ? number : scenario.cycles;
        scenario.seed = code == 's' ? number : scenario.seed;
        scenario.lost = code == 'l' ? (unsigned)number : scenario.lost;
        scenario.delayed = code == 'd' ? (unsigned)number : scenario.delayed;
        scenario.no_timestamps |= code == 'T';
        scenario.no_samples |= code == 'S';
        scenario.no_exceptions |= code == 'E';
        scenario.tasks_on_port |= code == 'P';
        every_halfword |= code == 'H';
        truth_path = code == 't' ? argument : truth_path;
        framing = code == 'f' ? argument : code == 'w' ? "wrong-baud" : framing;
    }
    if (every_halfword)
        scenario.place_sample = NULL;
    struct truth truth;
    struct bytes out = wrap(scenario_run(&scenario, &truth), framing, scenario);
    const bool fine =
        (!truth_path || write_truth(truth_path, &truth)) && fwrite(out.data, 1, out.size, stdout) == out.size;
    bytes_free(&out);
    firmware_close(scenario.firmware);
    return !fine;
}
