/* Writes records to a recording. A thread of its own compresses and writes each chunk. */
#ifndef ITMTOP_PROBE_RECORDING_WRITER_H
#define ITMTOP_PROBE_RECORDING_WRITER_H

#include "probe/recording/codec.h"

struct writer;

/* Only with `force` may the path exist. */
struct writer *writer_open(const char *path, bool force, enum codec_effort effort, struct error *error);
void writer_close(struct writer *writer);

/* For one thread at a time. */

/* Waits if the disk is far behind. After a failure it does nothing. */
void writer_add(struct writer *writer, const struct record *record);
void writer_add_message(struct writer *writer, const struct message *message);
/* Closes the open chunk early. */
void writer_cut(struct writer *writer);
/* Keeps the file once the records so far are written. Until then, an older file of that name stays. */
void writer_keep(struct writer *writer);
/* Adds RECORD_END unless that has come, and waits until all is written. */
void writer_finish(struct writer *writer);

/* From any thread. */
bool writer_is_sound(const struct writer *writer, struct error *error);
uint64_t writer_size(const struct writer *writer);

#endif
