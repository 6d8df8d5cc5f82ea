/* An Intel HEX or S-record file. It is refused with a line number, or has no more bytes than its digits
 * spell. */
#include "src/elf/hex_file.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

void fuzz_one(struct input input)
{
    struct error error = {0};
    struct hex_file file;
    fuzz_file = input;
    REQUIRE(hex_file_read(&file, "app.hex", &error) || strstr(error.message, "app.hex, line "));
    size_t size = 0;
    for (size_t i = 0; i < file.count; i++)
        size += file.ranges[i].size;
    REQUIRE(size <= input.size / 2);
    hex_file_free(&file);
}
