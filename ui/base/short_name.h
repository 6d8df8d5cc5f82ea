/* C++ and Rust names, shortened to fit a column. */
#ifndef ITMTOP_UI_BASE_SHORT_NAME_H
#define ITMTOP_UI_BASE_SHORT_NAME_H

#include "src/query/names.h"

/*
 * Removes, as far as `width` needs: template and generic arguments, parameters, the return type, and then
 * namespaces from the left. What is left may still be too wide. Returns `name` itself, or the buffer's text.
 */
const char *short_name(const char *name, int width, bool ascii, struct name_buffer *buffer);
/* All of those steps but the last. */
const char *short_name_stem(const char *name, struct name_buffer *buffer);

#endif
