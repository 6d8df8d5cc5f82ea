/* Text files as editors on any system save them. */
#ifndef ITMTOP_PROBE_BASE_TEXT_ENCODING_H
#define ITMTOP_PROBE_BASE_TEXT_ENCODING_H

#include "probe/base/whole_file.h"

/* Decodes UTF-16, drops a byte-order mark, and takes each byte that is not part of UTF-8 as Windows-1252. */
void encoding_make_utf8(struct whole_file *file);

#endif
