#include "tests/fuzz/fuzz.h"

#include "probe/base/whole_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libFuzzer refuses to run if nothing is ever covered, as in a build that counts no edges. */
__attribute__((section("__libfuzzer_extra_counters"), aligned(64))) static volatile uint8_t ran[64];

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    ran[0] = 1;
    fuzz_one((struct input){bytes, size});
    return 0;
}

struct input take_bytes(struct input *input, size_t most)
{
    const struct input taken = {input->bytes, MIN_OF(most, input->size)};
    input->bytes += taken.size;
    input->size -= taken.size;
    return taken;
}

uint8_t take_byte(struct input *input)
{
    return input->size ? *take_bytes(input, 1).bytes : 0;
}

char take_one_of(struct input *input, const char *signs)
{
    const uint8_t byte = take_byte(input);
    const char *named = byte ? strchr(signs, byte) : NULL;
    return *(named ? named : &signs[byte % strlen(signs)]);
}

struct input take_until(struct input *input, uint8_t separator)
{
    const uint8_t *end = memchr(input->bytes, separator, input->size);
    const struct input taken = take_bytes(input, end ? (size_t)(end - input->bytes) : input->size);
    take_byte(input);
    return taken;
}

char *input_text(struct input input)
{
    const size_t length = strnlen((const char *)input.bytes, input.size);
    return memcpy(must_calloc(length + 1, 1), input.bytes, length);
}

void fuzz_fail(const char *file, int line, const char *property)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

void require_same_text(const char *one, const char *other)
{
    enum {
        SHOWN = 300
    };
    if (strcmp(one, other) == 0)
        return;
    size_t at = 0;
    while (one[at] == other[at])
        at++;
    at -= MIN_OF(at, SHOWN);
    fprintf(stderr, "these differ:\n%.*s\n----\n%.*s\n", 2 * SHOWN, one + at, 2 * SHOWN, other + at);
    abort();
}

struct input fuzz_file;

__typeof__(whole_file_read) STAND_IN(whole_file_read);

int STAND_IN(whole_file_read)(const char *path, size_t limit, struct whole_file *file)
{
    (void)path;
    (void)limit;
    *file = whole_file_copy(fuzz_file.bytes, fuzz_file.size);
    return 0;
}
