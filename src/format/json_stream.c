#include "src/format/json_stream.h"

#include "probe/base/memory.h"

#include <inttypes.h>

static void break_line(const struct json_stream *stream)
{
    static const char line[] = "\n                                ";
    fwrite(line, 1, MIN_OF(1 + (size_t)stream->depth * JSON_STEP, sizeof line - 1), stream->to);
}

static void put_quoted(const struct json_stream *stream, const char *plain)
{
    fputc('"', stream->to);
    fputs(plain, stream->to);
    fputc('"', stream->to);
}

static void begin_item(struct json_stream *stream, const char *key)
{
    if (stream->has_items)
        fputc(',', stream->to);
    if (stream->depth)
        break_line(stream);
    if (key) {
        put_quoted(stream, key);
        fputs(": ", stream->to);
    }
    stream->has_items = true;
}

void json_stream_open(struct json_stream *stream, const char *key, char bracket)
{
    begin_item(stream, key);
    fputc(bracket, stream->to);
    stream->depth++;
    stream->has_items = false;
}

void json_stream_close(struct json_stream *stream, char bracket)
{
    stream->depth--;
    if (stream->has_items)
        break_line(stream);
    fputc(bracket, stream->to);
    stream->has_items = true;
    if (!stream->depth)
        fputc('\n', stream->to);
}

/* A newline within a string is escaped, so each one here is the layout's. */
static int print_indented(const char *bytes, size_t size, void *context)
{
    const struct json_stream *stream = context;
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        fwrite(bytes, 1, (size_t)((newline ? newline : end) - bytes), stream->to);
        if (newline)
            break_line(stream);
        bytes = newline ? newline + 1 : end;
    }
    return 0;
}

static void print_item(struct json_stream *stream, const char *key, const json_t *item)
{
    begin_item(stream, key);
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
    const char *end = raw;
    while (end && *end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (end != raw && !*end) {
        begin_item(stream, key);
        put_quoted(stream, raw);
        return;
    }
    json_t *item = text(raw);
    print_item(stream, key, item);
    json_decref(item);
}

void json_stream_whole(struct json_stream *stream, const char *key, bool is_known, uint32_t value)
{
    begin_item(stream, key);
    if (is_known)
        fprintf(stream->to, "%" PRIu32, value);
    else
        fputs("null", stream->to);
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
