/* Words for what is wrong with the input as a whole. */
#ifndef ITMTOP_SRC_PIPELINE_INPUT_DIAGNOSTICS_H
#define ITMTOP_SRC_PIPELINE_INPUT_DIAGNOSTICS_H

#include "src/snapshot/diagnostics.h"
#include "src/trace/frames.h"

/* Why no trace is being decoded, and the cure. `ended` if no more input will come. */
void input_diagnostics_explain_silence(struct error *why, const struct frames_findings *found,
                                       const struct settings *settings, const char *source, bool ended);

/* Sets the diagnostics about streams and noise. */
void input_diagnostics_add(struct diagnostic_list *notices, const struct frames_findings *found,
                           const struct settings *settings);

#endif
