/* The first bytes of a file, and if they are those of Saleae's CSV, all of it. Its trace must not depend on
 * how it is cut. */
#include "probe/sources/saleae.h"
#include "probe/sources/content.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Returns a hash of the bytes and gaps, or 0 if the text is refused. */
static uint64_t convert(struct input text, size_t piece_size)
{
    struct error error = {0};
    struct ring *ring = ring_create(4 * RING_MIN_CAPACITY, &error);
    struct feed *feed = feed_create(ring, TIMING_NONE, 0, &error);
    struct saleae *saleae = saleae_new("run.csv", text.bytes, MIN_OF(text.size, CONTENT_HEAD_SIZE));
    bool is_fine = true;
    for (struct input piece = text; is_fine && piece.size;) {
        piece = take_bytes(&text, piece_size);
        is_fine = saleae_take(saleae, piece.bytes, piece.size, feed, &error);
    }
    REQUIRE(is_fine || strstr(error.message, "run.csv"));
    feed_finish(feed, NULL);
    uint64_t hash = 1;
    for (struct record record; (record = ring_next(ring)).type != RECORD_END;)
        for (size_t i = 0; i < record.size; i++)
            hash = (hash * 31 + record.type) * 31 + record.payload[i];
    saleae_free(saleae);
    feed_destroy(feed);
    ring_destroy(ring);
    return is_fine ? hash : 0;
}

void fuzz_one(struct input input)
{
    struct error why = {0};
    const enum content content =
        content_of(input.bytes, MIN_OF(input.size, CONTENT_HEAD_SIZE), "run.csv", &why);
    REQUIRE(content != CONTENT_REFUSED || strstr(why.message, "run.csv"));
    if (content == CONTENT_SALEAE_CSV)
        REQUIRE(convert(input, SIZE_MAX) == convert(input, 7));
}
