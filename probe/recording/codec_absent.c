/* Stands in for codec.c in a build without libzstd. No codec opens, so the rest is never called. */
#include "probe/recording/codec.h"

#include <stdlib.h>

struct codec *codec_open(enum codec_effort effort, struct error *error)
{
    (void)effort;
    error_set(error, "this build has no libzstd, which recordings and the demo need. Install the Debian "
                     "package libzstd-dev, and build itmtop again.");
    return NULL;
}

void codec_close(struct codec *codec)
{
    (void)codec;
}

// NOLINTNEXTLINE(readability-non-const-parameter): codec.c writes there
size_t codec_pack(struct codec *codec, const struct record_list *plain, uint8_t packed[CHUNK_PACKED_LIMIT])
{
    (void)codec, (void)plain, (void)packed;
    abort();
}

bool codec_unpack(struct codec *codec, const struct chunk_head *head, const uint8_t *packed,
                  struct record_list *plain)
{
    (void)codec, (void)head, (void)packed, (void)plain;
    abort();
}
