/* Finding typed text in a name. */
#ifndef ITMTOP_UI_WIDGETS_MATCH_H
#define ITMTOP_UI_WIDGETS_MATCH_H

#include <stdbool.h>

/* Whether `part` is in `text`, in either case. No character has a special meaning. */
bool match_within(const char *text, const char *part);

#endif
