/* The probes on USB, as a table or as JSON. */
#include "src/doctor/doctor.h"

#include "probe/base/text.h"
#include "probe/drivers/adapters.h"
#include "src/cli/messages.h"
#include "src/format/json_fields.h"
#include "src/format/text_table.h"

#include <stdlib.h>
#include <string.h>

struct phrase {
    char text[160];
};

static const char *state_of(const struct probe_summary *probe)
{
    static const char *const states[] = {
        [PROBE_FINE] = "ready",  [PROBE_ABSENT] = "unplugged",  [PROBE_FORBIDDEN] = "no permission",
        [PROBE_BUSY] = "in use", [PROBE_UNUSABLE] = "unusable",
    };
    return states[probe->trouble];
}

static struct phrase source_of(const struct probe_summary *probe)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "usb:%s", probe->serial);
    return phrase;
}

static struct phrase swo_of(const struct probe_summary *probe)
{
    const struct swo_abilities *swo = &probe->swo;
    struct phrase phrase = {"-"};
    if (swo->highest_baud > swo->trusted_baud)
        snprintf(phrase.text, sizeof phrase.text, "%.3g Mbaud (%.3g at most)", swo->trusted_baud / 1e6,
                 swo->highest_baud / 1e6);
    else if (swo->highest_baud)
        snprintf(phrase.text, sizeof phrase.text, "%.3g Mbaud", swo->highest_baud / 1e6);
    else if (probe->swo_known)
        phrase = (struct phrase){"none"};
    if (swo->highest_baud && (probe->quirks.has_other_encoding || probe->quirks.encoding != SWO_NRZ)) {
        const size_t used = strlen(phrase.text);
        snprintf(phrase.text + used, sizeof phrase.text - used, ", %s Manchester",
                 probe->quirks.has_other_encoding ? "also" : "only");
    }
    return phrase;
}

static void print_table(const struct probe_summary *probes, size_t count)
{
    struct text_table *table =
        text_table_new((const char *const[]){"<SOURCE", "<NAME", "<FIRMWARE", "<SWO", "<STATE", NULL});
    for (const struct probe_summary *probe = probes; probe < probes + count; probe++) {
        text_table_add(table, source_of(probe).text);
        text_table_add(table, probe->name);
        text_table_add(table, *probe->firmware ? probe->firmware : "-");
        text_table_add(table, swo_of(probe).text);
        text_table_add(table, state_of(probe));
    }
    text_table_finish(table, NULL, stdout, !text_locale_is_utf8());
}

/* The encoding that the baud rates apply to comes first. */
static json_t *encodings_of(const struct probe_summary *probe)
{
    json_t *list = json_array();
    if (probe->swo.highest_baud)
        json_array_append_new(list, json_string(encoding_word(probe->quirks.encoding)));
    if (probe->quirks.has_other_encoding)
        json_array_append_new(
            list, json_string(encoding_word(probe->quirks.encoding == SWO_NRZ ? SWO_MANCHESTER : SWO_NRZ)));
    return list;
}

static json_t *swo_or_null(const struct probe_summary *probe)
{
    if (!probe->swo_known)
        return json_null();
    return json_pack("{sIsIsIso}", "highest_baud", (json_int_t)probe->swo.highest_baud, "trusted_baud",
                     (json_int_t)probe->swo.trusted_baud, "buffer_bytes", (json_int_t)probe->swo.buffer_size,
                     "encodings", encodings_of(probe));
}

static void print_list_json(const struct probe_summary *probes, size_t count)
{
    json_t *list = json_array();
    for (const struct probe_summary *probe = probes; probe < probes + count; probe++)
        json_array_append_new(list, json_pack("{sososososossso}", "source", text(source_of(probe).text),
                                              "serial", text(probe->serial), "name", text(probe->name),
                                              "firmware", text(probe->firmware), "swo", swo_or_null(probe),
                                              "state", state_of(probe), "problem",
                                              text(probe->trouble ? probe->why.message : "")));
    json_dumpf(list, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(list);
}

bool doctor_list_probes(bool json, struct error *error)
{
    struct probe_summary *probes;
    const size_t count = probes_list(&probes);
    if (json)
        print_list_json(probes, count);
    else if (count)
        print_table(probes, count);
    const bool written = finish_output(error);

    for (size_t i = 0; i < count; i++)
        if (probes[i].trouble)
            tell_user(probes[i].why.message);
    if (count == 0) {
        struct error absence;
        probes_explain_absence(&absence);
        tell_user(absence.message);
    }
    free(probes);
    return written;
}
