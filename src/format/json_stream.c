#include "src/format/json_stream.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"

static const char *indent(const struct json_stream *stream)
{
    static const char spaces[] = "                                ";
    return spaces + sizeof spaces - 1 - MIN_OF((size_t)stream->depth * JSON_STEP, sizeof spaces - 1);
}

/* Writes the pieces, which end with NULL, in one call if they fit: a long report has millions of them. */
static void put_pieces(const struct json_stream *stream, const char *const *pieces)
{
    char text[256];
    size_t size = 0;
    for (; *pieces; pieces++) {
        for (const char *at = *pieces; *at; text[size++] = *at++) {
            if (size == sizeof text) {
                fwrite(text, 1, size, stream->to);
                size = 0;
            }
        }
    }
    fwrite(text, 1, size, stream->to);
}

/* `value` needs no escape, and goes between two of `quote`. */
static void put_item(struct json_stream *stream, const char *key, const char *quote, const char *value)
{
    put_pieces(stream, (const char *const[]){stream->has_items ? "," : "", stream->depth ? "\n" : "",
                                             indent(stream), key ? "\"" : "", key ? key : "",
                                             key ? "\": " : "", quote, value, quote, NULL});
    stream->has_items = true;
}

void json_stream_open(struct json_stream *stream, const char *key, char bracket)
{
    put_item(stream, key, "", (const char[]){bracket, 0});
    stream->depth++;
    stream->has_items = false;
}

void json_stream_close(struct json_stream *stream, char bracket)
{
    stream->depth--;
    put_pieces(stream,
               (const char *const[]){stream->has_items ? "\n" : "", stream->has_items ? indent(stream) : "",
                                     (const char[]){bracket, 0}, stream->depth ? "" : "\n", NULL});
    stream->has_items = true;
}

/* A newline within a string is escaped, so each one here is the layout's. */
static int print_indented(const char *bytes, size_t size, void *context)
{
    const struct json_stream *stream = context;
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        fwrite(bytes, 1, (size_t)((newline ? newline : end) - bytes), stream->to);
        if (newline)
            put_pieces(stream, (const char *const[]){"\n", indent(stream), NULL});
        bytes = newline ? newline + 1 : end;
    }
    return 0;
}

static void print_item(struct json_stream *stream, const char *key, const json_t *item)
{
    put_item(stream, key, "", "");
    json_dump_callback(item, print_indented, stream, JSON_STYLE | JSON_ENCODE_ANY);
}

void json_stream_members(struct json_stream *stream, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        print_item(stream, json_object_iter_key(at), json_object_iter_value(at));
    json_decref(object);
}

void json_stream_text(struct json_stream *stream, const char *key, const char *raw)
{
    if (raw && *raw && text_is_simple(raw)) {
        put_item(stream, key, "\"", raw);
        return;
    }
    json_t *item = text(raw);
    print_item(stream, key, item);
    json_decref(item);
}

void json_stream_whole(struct json_stream *stream, const char *key, bool is_known, uint32_t value)
{
    char digits[sizeof "4294967295"] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    put_item(stream, key, "", is_known ? first : "null");
}

char *json_stream_render(const struct json_stream *stream, json_t *object)
{
    char *rendered = NULL;
    size_t size;
    struct json_stream apart = {must_have(open_memstream(&rendered, &size)), stream->depth, true};
    json_stream_members(&apart, object);
    fclose(apart.to);
    return must_have(rendered);
}
