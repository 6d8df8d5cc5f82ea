#include "src/format/json_stream.h"

#include "src/format/json_fields.h"

#include <string.h>

static void break_line(const struct json_stream *stream)
{
    fprintf(stream->to, "\n%*s", stream->depth * JSON_STEP, "");
}

static void begin_item(struct json_stream *stream, const char *key)
{
    if (stream->has_items)
        fputc(',', stream->to);
    if (stream->depth)
        break_line(stream);
    if (key)
        fprintf(stream->to, "\"%s\": ", key);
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

void json_stream_item(struct json_stream *stream, json_t *item)
{
    print_item(stream, NULL, item);
    json_decref(item);
}

void json_stream_members(struct json_stream *stream, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        print_item(stream, json_object_iter_key(at), json_object_iter_value(at));
    json_decref(object);
}
