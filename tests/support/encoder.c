#include "tests/support/encoder.h"

#include "probe/base/memory.h"
#include "tests/support/random.h"

#include <stdlib.h>
#include <string.h>

void bytes_add(struct bytes *bytes, uint8_t byte)
{
    bytes->data = must_reserve(bytes->data, &bytes->capacity, bytes->size + 1, 1);
    bytes->data[bytes->size++] = byte;
}

void bytes_append(struct bytes *bytes, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes_add(bytes, data[i]);
}

void bytes_remove(struct bytes *bytes, size_t at, size_t size)
{
    memmove(bytes->data + at, bytes->data + at + size, bytes->size - at - size);
    bytes->size -= size;
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

static void encode_source(struct bytes *to, unsigned header, uint32_t value, unsigned size)
{
    bytes_add(to, (uint8_t)(header | (size == 4 ? 3 : size)));
    for (unsigned i = 0; i < size; i++)
        bytes_add(to, (uint8_t)(value >> 8 * i));
}

void encode_stimulus(struct bytes *to, unsigned port, uint32_t value, unsigned size)
{
    encode_source(to, port << 3, value, size);
}

void encode_hardware(struct bytes *to, unsigned discriminator, uint32_t value, unsigned size)
{
    encode_source(to, discriminator << 3 | 4, value, size);
}

void encode_exception(struct bytes *to, unsigned function, unsigned number)
{
    encode_hardware(to, 1, function << 12 | number, 2);
}

void encode_continued(struct bytes *to, uint8_t header, uint64_t value, unsigned groups)
{
    bytes_add(to, header);
    for (; groups; groups--, value >>= 7)
        bytes_add(to, (uint8_t)((value & 0x7f) | (groups > 1 ? 0x80 : 0)));
}

void encode_timestamp(struct bytes *to, uint32_t ticks, unsigned delay)
{
    unsigned groups = 1;
    while (groups < 4 && ticks >> 7 * groups)
        groups++;
    if (!delay && ticks >= 1 && ticks <= 6)
        bytes_add(to, (uint8_t)(ticks << 4));
    else
        encode_continued(to, (uint8_t)(0xc0 | delay << 4), ticks, groups);
}

void encode_sync(struct bytes *to)
{
    bytes_append(to, (const uint8_t[]){0, 0, 0, 0, 0, 0x80}, 6);
}

struct tagged {
    uint8_t id, byte;
};

static struct tagged *interleave(const struct bytes *streams, const uint8_t *ids, size_t count,
                                 unsigned idleness, uint64_t *seed, size_t *total)
{
    struct tagged *items = NULL;
    size_t *taken = must_calloc(count, sizeof *taken), left = 0, capacity = 0;
    for (size_t i = 0; i < count; i++)
        left += streams[i].size;
    for (*total = 0; left;) {
        const size_t turn = random_between(seed, 0, (uint32_t)count - 1);
        const bool idle = random_between(seed, 0, 99) < idleness;
        size_t run = random_between(seed, 2, 40);
        run = idle ? run : MIN_OF(run, streams[turn].size - taken[turn]);
        items = must_reserve(items, &capacity, *total + run, sizeof *items);
        for (size_t i = 0; i < run; i++)
            items[(*total)++] =
                idle ? (struct tagged){0, 0} : (struct tagged){ids[turn], streams[turn].data[taken[turn]++]};
        left -= idle ? 0 : run;
    }
    free(taken);
    return items;
}

struct formatter {
    const struct tagged *items;
    size_t count, next;
    unsigned id;
};

static struct tagged peek(const struct formatter *formatter, size_t ahead)
{
    return formatter->next + ahead < formatter->count ? formatter->items[formatter->next + ahead]
                                                      : (struct tagged){0, 0};
}

static void fill_frame(struct formatter *formatter, uint8_t frame[16], bool repeat_id)
{
    frame[15] = 0;
    for (unsigned at = 0; at < 15; at += 2) {
        const struct tagged first = peek(formatter, 0), second = peek(formatter, 1);
        const bool last = at == 14;
        if (first.id != formatter->id || (repeat_id && !at)) {
            frame[at] = (uint8_t)(first.id << 1 | 1);
            formatter->id = first.id;
            if (!last)
                frame[at + 1] = first.byte;
            formatter->next += !last;
        } else if (!last && second.id != first.id) { /* a change that takes effect after the next byte */
            frame[at] = (uint8_t)(second.id << 1 | 1);
            frame[at + 1] = first.byte;
            frame[15] |= (uint8_t)(1 << at / 2);
            formatter->id = second.id;
            formatter->next++;
        } else {
            frame[at] = first.byte & 0xfe;
            frame[15] |= (uint8_t)((first.byte & 1) << at / 2);
            if (!last)
                frame[at + 1] = second.byte;
            formatter->next += last ? 1 : 2;
        }
    }
}

struct bytes encode_tpiu(const struct bytes *streams, const uint8_t *ids, size_t count,
                         struct tpiu_style style, uint64_t seed)
{
    struct formatter formatter = {.id = 0x7f};
    struct tagged *items = interleave(streams, ids, count, style.idleness, &seed, &formatter.count);
    struct bytes out = {0};
    formatter.items = items;
    for (unsigned frames = 0; formatter.next < formatter.count; frames++) {
        uint8_t frame[16];
        fill_frame(&formatter, frame, frames % 10 == 0);
        if (style.syncs && random_between(&seed, 0, 19) == 0)
            bytes_append(&out, (const uint8_t[]){0xff, 0xff, 0xff, 0x7f}, 4);
        for (unsigned at = 0; at < 16; at += 2) {
            if (style.syncs && random_between(&seed, 0, 199) == 0)
                bytes_append(&out, (const uint8_t[]){0xff, 0x7f}, 2);
            bytes_append(&out, frame + at, 2);
        }
    }
    free(items);
    return out;
}

static void stuff(struct bytes *to, const struct bytes *frame)
{
    size_t code = to->size;
    bytes_add(to, 1);
    for (size_t i = 0; i < frame->size; i++) {
        if (frame->data[i]) {
            bytes_add(to, frame->data[i]);
            to->data[code]++;
        }
        if (!frame->data[i] || (to->data[code] == 0xff && i + 1 < frame->size)) {
            code = to->size;
            bytes_add(to, 1);
        }
    }
    bytes_add(to, 0);
}

struct bytes encode_oflow(const struct bytes *stream, uint8_t id, size_t longest_payload, uint64_t seed)
{
    struct bytes out = {0}, frame = {0};
    for (size_t at = 0; at < stream->size;) {
        const size_t option = random_between(&seed, 1, (uint32_t)longest_payload),
                     size = MIN_OF(option, stream->size - at);
        uint8_t sum = 0;
        frame.size = 0;
        bytes_add(&frame, id);
        bytes_append(&frame, stream->data + at, size);
        for (size_t i = 0; i < frame.size; i++)
            sum = (uint8_t)(sum + frame.data[i]);
        bytes_add(&frame, (uint8_t)(0 - sum));
        stuff(&out, &frame);
        at += size;
    }
    bytes_free(&frame);
    return out;
}

struct bytes receive_at_wrong_baud(const struct bytes *sent, double stretch, uint64_t seed)
{
    struct bytes line = {0}, received = {0};
    bytes_add(&line, 1);
    for (size_t i = 0; i < sent->size; i++) {
        for (uint32_t idle = random_between(&seed, 0, 5) ? 0 : random_between(&seed, 1, 60); idle; idle--)
            bytes_add(&line, 1);
        for (unsigned bit = 0; bit < 10; bit++)
            bytes_add(&line, (0x200U | (unsigned)sent->data[i] << 1) >> bit & 1);
    }
    for (size_t edge = 1; (double)edge + 10 * stretch < (double)line.size; edge++) {
        if (line.data[edge] || !line.data[edge - 1])
            continue;
        unsigned byte = 0;
        for (unsigned bit = 0; bit < 8; bit++)
            byte |= (unsigned)line.data[edge + (size_t)((bit + 1.5) * stretch)] << bit;
        bytes_add(&received, (uint8_t)byte);
        edge += (size_t)(9.5 * stretch);
    }
    bytes_free(&line);
    return received;
}
