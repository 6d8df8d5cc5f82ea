/* usage: list-instructions ELF ADDRESS. Prints each instruction of the function there, with its address. */
#include "src/elf/disassembly.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct error error = {.message = "usage: list-instructions ELF ADDRESS"};
    struct firmware *firmware =
        argc == 3 ? firmware_open(&(struct firmware_file){argv[1], 0}, 1, &error) : NULL;
    if (!firmware) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const struct function *function = firmware_function_at(firmware, (uint32_t)strtoul(argv[2], NULL, 0));
    const struct disassembly code = function ? disassemble(firmware, function) : (struct disassembly){0};
    for (size_t i = 0; i < code.count; i++)
        printf("%x: %s\n", (unsigned)code.rows[i].address, code.rows[i].text);
    free(code.rows);
    firmware_close(firmware);
    return code.count ? 0 : 1;
}
