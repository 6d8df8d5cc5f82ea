/*
 * Prints a JSON document piece by piece, as print_json() would print it whole. A row takes a kilobyte while
 * it is a json_t, so long lists must not be held.
 */
#ifndef ITMTOP_SRC_FORMAT_JSON_STREAM_H
#define ITMTOP_SRC_FORMAT_JSON_STREAM_H

#include <stdbool.h>
#include <stdio.h>

struct json_t;

/* All zeros but for `to` is a new one. */
struct json_stream {
    FILE *to;
    int depth;
    bool has_items; /* the innermost open object or array */
};

/* `bracket` is '{' or '['. The key is plain ASCII, or NULL outside an object. */
void json_stream_open(struct json_stream *stream, const char *key, char bracket);
void json_stream_close(struct json_stream *stream, char bracket);

/* These two free what they are given. The first is for an open array, the second for an open object. */
void json_stream_item(struct json_stream *stream, struct json_t *item);
void json_stream_members(struct json_stream *stream, struct json_t *object);

#endif
