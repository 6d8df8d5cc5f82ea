/* usage: list-frames ELF. For each halfword of each function, prints its address, symbol and frames. */
#include "src/elf/elf_file.h"
#include "src/symbols/image_store.h"

#include <stdio.h>

static void list_address(struct image_store *store, uint32_t address)
{
    const struct function *function = firmware_function_at(image_store_firmware(store, 0), address);
    if (!function)
        return;
    const struct location *location = image_store_locate(store, 0, address, LOOKUP_WAIT);
    printf("0x%x\t%s", (unsigned)address, function->name);
    for (const struct frame *frame = location->frames;
         location->depth && frame < location->frames + location->depth; frame++)
        printf("\t%s\t%s\t%u", frame->function ? frame->function : "", frame->file, (unsigned)frame->line);
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct error error = {.message = "usage: list-frames ELF"};
    struct elf_file file;
    struct image_store *store;
    if (argc != 2 || !elf_file_read(&file, argv[1], &error) || !(store = image_store_open(&error))) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    image_store_add(store, 0, firmware_open(&(struct firmware_file){argv[1], 0}, 1, &error));
    for (size_t i = 0; i < file.section_count; i++) {
        const struct elf_section *section = &file.sections[i];
        for (uint32_t into = 0; section->allocated && into < section->size; into += 2)
            list_address(store, section->address + into);
    }
    image_store_close(store);
    elf_file_close(&file);
    return 0;
}
