#include "src/listing/listing.h"

#include "src/format/json_lines.h"
#include "src/symbols/image_store.h"

#include <stdlib.h>
#include <string.h>

/* An unnamed channel goes by its number. */
static bool is_chosen(struct port_listing *listing, const struct rtt_piece *piece)
{
    const char *wanted = listing->options.rtt_channel;
    char number[4];
    snprintf(number, sizeof number, "%u", piece->channel);
    return wanted ? strcmp(wanted, piece->name) == 0 || strcmp(wanted, number) == 0 : !piece->channel;
}

static void write_json(const struct rtt_piece *piece, double seconds)
{
    printf("{\"host_seconds\":%.3f", seconds);
    json_line_number(stdout, "channel", true, piece->channel);
    json_line_text(stdout, "name", piece->name);
    printf(",\"may_be_incomplete\":%s,\"hex\":\"",
           piece->flags & (RTT_AFTER_LOSS | RTT_WAS_FULL) ? "true" : "false");
    for (size_t i = 0; i < piece->size; i++)
        printf("%02x", piece->bytes[i]);
    puts("\"}");
}

void rtt_listing_print(struct port_listing *listing, const struct rtt_piece *piece, struct image_store *store,
                       uint16_t build, double seconds)
{
    snprintf(listing->channels[piece->channel], sizeof listing->channels[0], "%u%s%s", piece->channel,
             piece->name[0] ? " " : "", piece->name);
    if (!is_chosen(listing, piece))
        return;
    listing->has_chosen_channel = true;
    listing->is_incomplete |= (piece->flags & (RTT_AFTER_LOSS | RTT_WAS_FULL)) != 0;
    log_text_use(listing->log, store ? image_store_firmware(store, build) : NULL);
    if (listing->options.json)
        write_json(piece, seconds);
    else if (listing->options.is_raw)
        port_listing_put(listing, (const char *)piece->bytes, piece->size);
    else
        log_text_take_rtt(listing->log, piece, port_listing_sink(listing));
}

bool rtt_listing_summarize(const struct port_listing *listing, struct error *summary)
{
    char used[RTT_CHANNEL_LIMIT * (sizeof listing->channels[0] + 2)] = "";
    for (size_t i = 0; i < RTT_CHANNEL_LIMIT; i++)
        if (listing->channels[i][0])
            snprintf(used + strlen(used), sizeof used - strlen(used), "%s%s", used[0] ? ", " : "",
                     listing->channels[i]);
    if (!used[0])
        error_set(summary,
                  "Nothing came by RTT. That needs a probe, a server or a recording, and _SEGGER_RTT in "
                  "the ELF file.");
    else if (!listing->has_chosen_channel)
        error_set(summary, "Nothing came on that RTT channel, but on these: %s. Choose with --rtt=NAME.",
                  used);
    else if (listing->is_incomplete)
        error_set(summary,
                  "The RTT buffer filled up or was overwritten, so text may be missing. A larger buffer or "
                  "a faster probe helps.");
    return !listing->has_chosen_channel || listing->is_incomplete;
}
