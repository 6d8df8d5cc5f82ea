/* The frame format is that of the CoreSight architecture's trace formatter. */
#include "src/trace/tpiu.h"

#include "probe/base/bytes.h"

#define FULL_SYNC UINT32_C(0x7fffffff)
#define HALF_SYNC 0x7fff
#define EVEN_LOW_BITS UINT64_C(0x0001000100010001)

enum {
    FRAME_DATA = TPIU_FRAME_SIZE - 1 /* the last byte holds a bit for each even one */
};

void tpiu_start(struct tpiu *tpiu, unsigned fill)
{
    *tpiu = (struct tpiu){.fill = (uint8_t)fill, .id = TPIU_NO_ID};
}

/* Returns whether all is as it should be. */
static bool put(struct tpiu *tpiu, struct streams *streams, const uint8_t *data, size_t size)
{
    if (tpiu->id) {
        streams_append(streams, tpiu->id, data, size);
        return true;
    }
    const uint32_t before = tpiu->dirty_padding;
    for (size_t i = 0; i < size; i++)
        tpiu->dirty_padding += data[i] != 0;
    return tpiu->dirty_padding == before;
}

/* Moves four bits to bits 0, 16, 32 and 48. */
static uint64_t spread(unsigned bits)
{
    return (bits & 15) * UINT64_C(0x0000200040008001) & EVEN_LOW_BITS;
}

static bool unpack(struct tpiu *tpiu, const uint8_t *frame, struct streams *streams)
{
    const unsigned extra = frame[FRAME_DATA];
    const uint64_t low = load_le64(frame), high = load_le64(frame + 8);
    uint8_t data[TPIU_FRAME_SIZE];
    store_le64(data, (low & ~EVEN_LOW_BITS) | spread(extra));
    store_le64(data + 8, (high & ~EVEN_LOW_BITS) | spread(extra >> 4));

    bool fine = true;
    size_t from = 0;
    for (size_t at = 0; (low | high) & EVEN_LOW_BITS && at < FRAME_DATA; at += 2) {
        if (!(frame[at] & 1))
            continue;
        fine &= put(tpiu, streams, data + from, at - from);
        from = at + 1;
        if (from < FRAME_DATA && extra >> at / 2 & 1) /* the next byte still has the old id */
            fine &= put(tpiu, streams, data + from++, 1);
        tpiu->id = frame[at] >> 1;
        if (tpiu->id && !tpiu->id_uses[tpiu->id]) {
            tpiu->newest_id = tpiu->id;
            fine = false;
        }
        tpiu->id_uses[tpiu->id] += tpiu->id_uses[tpiu->id] < UINT32_MAX;
    }
    return put(tpiu, streams, data + from, FRAME_DATA - from) && fine;
}

static enum tpiu_sign take_byte(struct tpiu *tpiu, uint8_t byte, struct streams *streams)
{
    tpiu->last_four = tpiu->last_four >> 8 | (uint32_t)byte << 24;
    if (tpiu->last_four == FULL_SYNC) {
        const bool slipped = tpiu->fill != 3;
        tpiu->fill = 0;
        tpiu->syncs++;
        tpiu->slips += slipped;
        if (slipped)
            tpiu->id = TPIU_NO_ID;
        return slipped ? TPIU_SLIPPED : TPIU_FINE;
    }
    if (tpiu->fill & 1 && tpiu->last_four >> 16 == HALF_SYNC) {
        tpiu->fill--;
        return TPIU_FINE;
    }
    tpiu->frame[tpiu->fill++] = byte;
    if (tpiu->fill < TPIU_FRAME_SIZE)
        return TPIU_FINE;
    tpiu->fill = 0;
    return unpack(tpiu, tpiu->frame, streams) ? TPIU_FINE : TPIU_ODD;
}

/* Every sync has 0xff at an even offset, unless it began in the frame before. */
static bool may_hold_sync(const uint8_t *frame)
{
    const uint64_t even = EVEN_LOW_BITS * 0xff;
    const uint64_t carries =
        ((load_le64(frame) & even) + EVEN_LOW_BITS) | ((load_le64(frame + 8) & even) + EVEN_LOW_BITS);
    return carries & EVEN_LOW_BITS << 8 || frame[0] == 0x7f;
}

/*
 * On a busy link a frame is all of one stream, which it at most names again in its first byte. This takes
 * such frames for as long as they come, and returns their bytes.
 */
static size_t take_plain_frames(struct tpiu *tpiu, const uint8_t *bytes, size_t size, struct streams *streams)
{
    const uint8_t id = tpiu->id, naming = (uint8_t)(id << 1 | 1);
    if (!id || id > STREAM_LAST_SOURCE)
        return 0;
    uint8_t *const start = streams->bytes[id], *out = start + streams->held[id];
    const size_t frames = MIN_OF(size, STREAM_CAPACITY - streams->held[id]) / TPIU_FRAME_SIZE;
    const uint8_t *frame = bytes;
    uint64_t namings = tpiu->id_uses[id];
    for (; frame < bytes + frames * TPIU_FRAME_SIZE; frame += TPIU_FRAME_SIZE) {
        const uint64_t low = load_le64(frame), high = load_le64(frame + 8);
        const unsigned named = frame[0] == naming, extra = frame[FRAME_DATA];
        if (((low ^ named) | high) & EVEN_LOW_BITS || frame[0] == 0x7f)
            break;
        store_le64(out, (low | spread(extra)) >> 8 * named);
        store_le64(out + 8 - named, high | spread(extra >> 4));
        out += FRAME_DATA - named;
        namings += named;
    }
    streams->held[id] = (size_t)(out - start);
    tpiu->id_uses[id] = (uint32_t)MIN_OF(namings, UINT32_MAX);
    return (size_t)(frame - bytes);
}

size_t tpiu_feed(struct tpiu *tpiu, const uint8_t *bytes, size_t size, struct streams *streams,
                 enum tpiu_sign *sign)
{
    size_t at = 0;
    for (*sign = TPIU_FINE; at < size && *sign == TPIU_FINE;) {
        if (tpiu->fill || size - at < TPIU_FRAME_SIZE || may_hold_sync(bytes + at)) {
            *sign = take_byte(tpiu, bytes[at++], streams);
            continue;
        }
        const size_t plain = take_plain_frames(tpiu, bytes + at, size - at, streams);
        if (!plain && !unpack(tpiu, bytes + at, streams))
            *sign = TPIU_ODD;
        at += plain ? plain : TPIU_FRAME_SIZE;
        tpiu->last_four = load_le32(bytes + at - 4);
    }
    return at;
}
