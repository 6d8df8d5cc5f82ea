#include "src/trace/oflow.h"

size_t oflow_signature_length(const uint8_t *bytes, size_t size)
{
    static const char signature[] = "%%ORBFLOW1.0.0%%";
    const size_t length = sizeof signature - 1;
    return size >= length && memcmp(bytes, signature, length) == 0 ? length : 0;
}

void oflow_start(struct oflow *oflow)
{
    oflow->good_frames = oflow->good_bytes = oflow->fill = 0;
}

void oflow_drop_frame(struct oflow *oflow)
{
    if (oflow->fill)
        oflow->fill = OFLOW_FRAME_LIMIT + 1;
}

/* Undoes COBS in place, leaving the content from frame[1] on. Returns its size, or 0 if the frame is broken.
 */
static size_t unstuff(uint8_t *frame, size_t size)
{
    size_t code = frame[0], at = code;
    while (at < size) {
        const size_t next = frame[at];
        if (code == 0xff) { /* the longest block is followed by no zero */
            size--;
            memmove(frame + at, frame + at + 1, size - at);
            at--;
        } else {
            frame[at] = 0;
        }
        code = next;
        at += code;
    }
    return at == size ? size - 1 : 0;
}

static uint8_t sum(const uint8_t *bytes, size_t size)
{
    /* Sixteen sums side by side become one vector addition. */
    uint8_t lanes[16] = {0}, total = 0;
    size_t at = 0;
    for (; at + sizeof lanes <= size; at += sizeof lanes)
        for (size_t lane = 0; lane < sizeof lanes; lane++)
            lanes[lane] = (uint8_t)(lanes[lane] + bytes[at + lane]);
    for (; at < size; at++)
        total = (uint8_t)(total + bytes[at]);
    for (size_t lane = 0; lane < sizeof lanes; lane++)
        total = (uint8_t)(total + lanes[lane]);
    return total;
}

static bool finish_frame(struct oflow *oflow, struct streams *streams)
{
    const size_t encoded = oflow->fill;
    oflow->fill = 0;
    if (!encoded)
        return true;
    const size_t size = encoded <= OFLOW_FRAME_LIMIT ? unstuff(oflow->frame, encoded) : 0;
    const uint8_t *content = oflow->frame + 1;
    if (size < 2 || sum(content, size))
        return false;
    if (content[0] < STREAM_COUNT)
        streams_append(streams, content[0], content + 1, size - 2);
    oflow->good_frames++;
    oflow->good_bytes += encoded + 1;
    return true;
}

size_t oflow_feed(struct oflow *oflow, const uint8_t *bytes, size_t size, struct streams *streams,
                  bool *damaged)
{
    size_t at = 0;
    for (*damaged = false; at < size && !*damaged;) {
        const uint8_t *end = memchr(bytes + at, 0, size - at);
        const size_t part = end ? (size_t)(end - bytes) - at : size - at;
        if (oflow->fill + part <= OFLOW_FRAME_LIMIT)
            memcpy(oflow->frame + oflow->fill, bytes + at, part);
        oflow->fill = MIN_OF(oflow->fill + part, OFLOW_FRAME_LIMIT + 1);
        at += part + (end != NULL);
        if (end)
            *damaged = !finish_frame(oflow, streams);
    }
    return at;
}
