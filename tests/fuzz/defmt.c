/*
 * defmt's formats and frames. Input: a line for each format, whose first byte gives its kind; an empty line;
 * and then frames with no encoding. A frame that is spelt is spelt the same from just its own bytes.
 */
#include "src/log/defmt_frame.h"
#include "src/log/log_text.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum {
    FORMAT_LIMIT = 16,
    FRAME_LIMIT = 8,
};

static struct defmt_table *table_of(struct input *input)
{
    struct defmt_table *table = must_calloc(1, sizeof *table);
    table->entries = must_calloc(FORMAT_LIMIT + 1, sizeof *table->entries);
    for (struct input line; table->count < FORMAT_LIMIT && (line = take_until(input, '\n')).size;
         table->count++) {
        const enum defmt_kind kind = (enum defmt_kind)(take_one_of(&line, "25668") - '0');
        table->entries[table->count] =
            (struct defmt_entry){kind, (uint32_t)table->count, .format = input_text(line)};
        table->timestamp = kind == DEFMT_TIMESTAMP ? table->entries[table->count].format : table->timestamp;
    }
    table->entries[table->count] = (struct defmt_entry){DEFMT_FLAG, .format = must_strdup("A"),
                                                        .symbol = must_strdup("F@p@1"), .value = {1}};
    table->flag_count = 1;
    return table;
}

static struct input formats;

__typeof__(defmt_table_open) STAND_IN(defmt_table_open);

struct defmt_table *STAND_IN(defmt_table_open)(const struct firmware *firmware)
{
    struct input input = formats;
    struct defmt_table *table = table_of(&input);
    (void)firmware;
    table->is_raw = input.size % 2;
    return table;
}

static void take_line(void *context, const char *text, size_t size)
{
    (void)context;
    REQUIRE(!size || text[size - 1] == '\n');
}

__typeof__(firmware_file_count) STAND_IN(firmware_file_count);
__typeof__(firmware_symbol) STAND_IN(firmware_symbol);

size_t STAND_IN(firmware_file_count)(const struct firmware *firmware)
{
    (void)firmware;
    return 0;
}

bool STAND_IN(firmware_symbol)(const struct firmware *firmware, const char *name, uint32_t *address)
{
    (void)firmware, (void)name;
    *address = 0;
    return false;
}

void fuzz_one(struct input input)
{
    static struct defmt_text text, again;
    formats = input;
    struct defmt_table *table = table_of(&input);
    struct log_text *log = log_text_new();
    log_text_use(log, (const struct firmware *)(const void *)&formats);
    log_text_take_port(log, input.bytes, MIN_OF(input.size, (size_t)256),
                       (struct text_sink){take_line, NULL, true});
    log_text_free(log);
    for (int frames = 0; frames < FRAME_LIMIT && input.size; frames++) {
        size_t size = input.size;
        text.size = again.size = 0;
        if (defmt_frame_spell(table, input.bytes, &size, false, &text) != DEFMT_DONE)
            break;
        const struct input frame = take_bytes(&input, size);
        REQUIRE(defmt_frame_spell(table, frame.bytes, &size, false, &again) == DEFMT_DONE &&
                size == frame.size);
        REQUIRE(text.size == again.size && memcmp(text.bytes, again.bytes, text.size) == 0);
    }
    defmt_table_close(table);
}
