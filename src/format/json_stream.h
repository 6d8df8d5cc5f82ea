/*
 * A JSON document that is printed piece by piece, in print_json()'s layout. A row takes a kilobyte while it
 * is a json_t, so long lists must not be held.
 */
#ifndef ITMTOP_SRC_FORMAT_JSON_STREAM_H
#define ITMTOP_SRC_FORMAT_JSON_STREAM_H

#include "src/format/json_fields.h"

struct json_stream {
    FILE *to;
    int depth;
    bool has_items; /* the innermost open object or array */
};

/* `bracket` is '{' or '['. A key is plain ASCII, or NULL outside an object. */
void json_stream_open(struct json_stream *stream, const char *key, char bracket);
void json_stream_close(struct json_stream *stream, char bracket);

/* These add to an open object. The first frees its JSON. */
void json_stream_members(struct json_stream *stream, json_t *object);
void json_stream_text(struct json_stream *stream, const char *key, const char *raw);
void json_stream_whole(struct json_stream *stream, const char *key, bool is_known, uint32_t value);

/* What json_stream_members() would print after another member, for the caller to free. */
char *json_stream_render(const struct json_stream *stream, json_t *object);

#endif
