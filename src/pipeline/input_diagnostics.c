#include "src/pipeline/input_diagnostics.h"

#include <inttypes.h>
#include <stdio.h>

struct stream_list {
    size_t count;
    char text[160]; /* "stream 2", "streams 1 and 2" */
};

static struct stream_list list_streams(const struct frames_findings *found, enum stream_content content)
{
    enum {
        MOST_NAMED = 8
    };
    unsigned ids[STREAM_COUNT];
    struct stream_list list = {0};
    for (unsigned id = 0; id < STREAM_COUNT; id++)
        if (found->content[id] == content)
            ids[list.count++] = id;
    const size_t named = MIN_OF(list.count, MOST_NAMED);
    size_t used = (size_t)snprintf(list.text, sizeof list.text, "stream%s", list.count == 1 ? "" : "s");
    for (size_t i = 0; i < named; i++) {
        const char *joint = i == 0 ? " " : i + 1 == list.count ? " and " : ", ";
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%u", joint, ids[i]);
    }
    if (named < list.count)
        snprintf(list.text + used, sizeof list.text - used, " and more");
    return list;
}

static void explain_streams(struct error *why, const struct frames_findings *found,
                            const struct settings *settings, const char *source)
{
    const char *framing = found->framing == FRAMING_TPIU ? "TPIU" : "OFLOW";
    const struct stream_list itm = list_streams(found, STREAM_ITM),
                             foreign = list_streams(found, STREAM_FOREIGN);
    if (itm.count && !settings_get(settings, SETTING_STREAM, found->stream))
        error_set(why,
                  "%s has no trace of core %" PRIu64
                  ": ITM trace is only on %s. Cores count from 0, in the order of their streams.",
                  source, settings_get(settings, SETTING_WANTED_CORE, 0), itm.text);
    else if (itm.count)
        error_set(why,
                  "%s has no ITM trace on stream %" PRIu64
                  ", but it has on %s. Pick one with --stream, or leave it out.",
                  source, settings_get(settings, SETTING_STREAM, found->stream), itm.text);
    else if (foreign.count)
        error_set(
            why,
            "%s has %s frames, but no ITM trace in them: only %s, which may be an ETM's. Turn on the ITM "
            "(ITM_TCR.ITMENA, with a bus id that is not 0) and the DWT's sources. If there is no ETM, check "
            "the baud rate.",
            source, framing, foreign.text);
    else
        error_set(why,
                  "%s gives no ITM trace when read as %s frames. Check the baud rate and --framing, and that "
                  "the ITM is on (ITM_TCR.ITMENA, with a bus id that is not 0).",
                  source, framing);
}

void input_diagnostics_explain_silence(struct error *why, const struct frames_findings *found,
                                       const struct settings *settings, const char *source, bool ended)
{
    const bool live = settings_get(settings, SETTING_TIMING, TIMING_NONE) == TIMING_LIVE;
    const bool framed = found->framing == FRAMING_TPIU || found->framing == FRAMING_OFLOW;
    if (!found->bytes && ended && !live)
        error_set(why, "%s is empty. Capture again while the target runs with its trace turned on.", source);
    else if (!found->bytes)
        error_set(why,
                  "No byte %s from %s. Check that the target runs, that its SWO pin is wired, and that the "
                  "firmware or the debugger has turned trace on.",
                  ended ? "came" : "has come yet", source);
    else if (found->only_zeros)
        error_set(
            why,
            "%s holds only zeros, not ITM trace: the SWO pin is low. Check its wiring, and that the target "
            "has power and has given the pin to the trace.",
            source);
    else if (found->looks_like_text && found->noisy)
        error_set(why,
                  "%s holds plain text, not ITM trace. Give the raw bytes from the SWO pin, not a console or "
                  "a log.",
                  source);
    else if (framed && !found->noisy)
        explain_streams(why, found, settings, source);
    else if (found->noisy || ended)
        error_set(
            why,
            "%s holds noise, not ITM trace. The likeliest cause is a wrong baud rate: it must be the trace "
            "clock divided by TPIU_ACPR + 1, within 3%%, with TPIU_SPPR set to 2 (NRZ). To decode it anyway, "
            "give --framing itm.",
            source);
    else
        error_set(why, "Bytes are coming from %s, but too few so far to tell what they are.", source);
}

void input_diagnostics_add(struct diagnostic_list *notices, const struct frames_findings *found,
                           const struct settings *settings)
{
    const struct stream_list itm = list_streams(found, STREAM_ITM);
    const bool core_is_wanted = settings_has(settings, SETTING_WANTED_CORE);
    const uint64_t wanted = settings_get(settings, SETTING_WANTED_CORE, 0);
    const uint64_t core = settings_get(settings, SETTING_CORE, frames_cores_before(found, found->stream));
    const bool other = core_is_wanted && found->ever_decoding && core != wanted;
    if (other && (found->stream || settings_has(settings, SETTING_CORE)))
        diagnostics_set(notices, "other-core", SEVERITY_WARNING,
                        "Despite --core %" PRIu64 ", this is the trace of core %" PRIu64 ".", wanted, core);
    else if (other)
        diagnostics_set(notices, "other-core", SEVERITY_WARNING,
                        "--core has no effect: plain ITM trace is of one core, and does not say which.");
    else if (core_is_wanted)
        diagnostics_withdraw(notices, "other-core");
    if (itm.count > 1 && found->stream && !settings_get(settings, SETTING_STREAM, 0) && !core_is_wanted)
        diagnostics_set(notices, "several-streams", SEVERITY_WARNING,
                        "There is ITM trace on %s, as from several cores. This is stream %u; pick another "
                        "with --core or --stream, or add it with --second-core.",
                        itm.text, found->stream);
    if (found->framing == FRAMING_ITM && settings_get(settings, SETTING_STREAM, 0))
        diagnostics_set(notices, "no-streams", SEVERITY_WARNING,
                        "This is plain ITM trace, with no frames and so no streams. --stream has no effect.");
    if (found->ever_decoding && found->noise_bytes)
        diagnostics_set(notices, "noise", SEVERITY_WARNING,
                        "%" PRIu64
                        " bytes of noise were left out. That is usual while the target starts. Later, it "
                        "means that the trace clock changed, and with it the baud rate.",
                        found->noise_bytes);
}
