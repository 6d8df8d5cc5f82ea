#include "src/elf/disassembly.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/elf/thumb.h"

#include <capstone.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct decoder {
    csh handle;       /* 0 if Capstone did not open */
    uint8_t it_state; /* ITSTATE: the condition in bits 7:4, and the mask in bits 3:0 */
};

/* The first halfword is the upper one, also if it is the only one. */
static uint32_t encoding_of(const uint8_t *bytes, uint32_t size)
{
    return (uint32_t)load_le16(bytes) << 16 | (size == 4 ? load_le16(bytes + 2) : 0U);
}

/* Encodings that Armv8-M gave a meaning, and that Capstone takes for something older. */
static bool is_misread(uint32_t encoding)
{
    static const uint32_t patterns[][2] = {
        {0xffffffff, 0xe97fe97f}, /* SG */
        {0xfff0f000, 0xe840f000}, /* TT and its variants */
        {0xff070000, 0x47040000}, /* BXNS, BLXNS */
        {0xffff0000, 0xe89f0000}, /* CLRM */
        {0xffbf0e00, 0xec9f0a00}, /* VSCCLRM */
        {0xffe00f00, 0xec200a00}, /* VLSTM, VLLDM */
        {0xfff08000, 0xea508000}, /* CSEL and its like */
        {0xfff0000d, 0xea50000d}, /* long shifts */
        {0xf800d000, 0xf000c000}, /* loops and branch futures */
        {0xef000000, 0xef000000}, /* vector arithmetic */
        {0xfff0f0f0, 0xfb60f000}, /* PACG */
        {0xfff00fe0, 0xfb500f00}, /* AUTG, BXAUT */
        {0xff90d080, 0xf3808080}, /* MSR and MRS of non-secure registers */
        {0xff90d020, 0xf3808020}, /* and of PAC keys */
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if ((encoding & patterns[i][0]) == patterns[i][1])
            return true;
    return false;
}

/* Newer floating-point, vector and custom instructions all come out as these. */
static bool is_for_coprocessor(const char *mnemonic)
{
    static const char *const stems[] = {"cdp", "ldc", "stc", "mcr", "mrc", "mrr"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (strncmp(mnemonic, stems[i], 3) == 0)
            return true;
    return false;
}

/* Each conditional instruction is decoded after an IT of its own, so a raw one shifts no conditions. */
static void name_instruction(const struct decoder *decoder, const uint8_t *bytes, struct instruction *row)
{
    if (!decoder->handle || is_misread(encoding_of(bytes, row->size)))
        return;
    uint8_t code[6] = {(uint8_t)((decoder->it_state & 0xf0) | 8), 0xbf};
    const size_t lead = decoder->it_state ? 2 : 0, wanted = 1 + lead / 2;
    memcpy(code + lead, bytes, row->size);
    cs_insn *found = NULL;
    const size_t count =
        cs_disasm(decoder->handle, code, lead + row->size, row->address - lead, wanted, &found);
    if (count == wanted && found[count - 1].size == row->size &&
        !is_for_coprocessor(found[count - 1].mnemonic))
        snprintf(row->text, sizeof row->text, "%-7.15s %.79s", found[count - 1].mnemonic,
                 found[count - 1].op_str);
    if (count)
        cs_free(found, count);
}

static uint8_t next_it_state(uint8_t state, uint16_t halfword)
{
    if (halfword >> 8 == 0xbf && halfword & 0xf)
        return (uint8_t)halfword;
    return (uint8_t)(state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0);
}

static void read_code(struct decoder *decoder, struct stretch stretch, struct instruction *row)
{
    const uint16_t first = load_le16(stretch.bytes);
    const bool wide = thumb_size(first) == 4;
    row->size = wide && stretch.size >= 4 && stretch.kind == STRETCH_THUMB ? 4 : 2;
    const uint32_t encoding = encoding_of(stretch.bytes, row->size);
    if (row->size == 4)
        snprintf(row->text, sizeof row->text, ".hword  0x%04x, 0x%04x", first, (uint16_t)encoding);
    else
        snprintf(row->text, sizeof row->text, ".hword  0x%04x", first);
    if (stretch.kind == STRETCH_THUMB)
        name_instruction(decoder, stretch.bytes, row);
    decoder->it_state = next_it_state(decoder->it_state, first);
}

static void read_data(struct stretch stretch, struct instruction *row)
{
    row->data = true;
    row->size = 4;
    while (row->size > stretch.size || row->address % row->size)
        row->size /= 2;
    uint32_t value = 0;
    for (uint32_t i = 0; i < row->size; i++)
        value = value << 8 | stretch.bytes[stretch.big_endian ? i : row->size - 1 - i];
    static const char *const names[] = {".byte", ".short", ".word"};
    snprintf(row->text, sizeof row->text, "%-7s 0x%0*" PRIx32, names[row->size / 2], (int)row->size * 2,
             value);
}

struct disassembly disassemble(const struct firmware *firmware, const struct function *function)
{
    struct decoder decoder = {0};
    struct disassembly result = {0};
    if (cs_open(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS, &decoder.handle) != CS_ERR_OK)
        result.shortfall =
            "This Capstone cannot decode Arm. Install the Debian package libcapstone-dev, and build again.";
    const uint32_t size = MIN_OF(function->size, DISASSEMBLY_LIMIT_KIB * 1024U);
    if (size < function->size)
        result.shortfall = "This function is too long to decode whole. Past that, only addresses are listed.";
    size_t room = 0;
    for (uint32_t done = 0; done < size; done += result.rows[result.count++].size) {
        struct stretch stretch = firmware_stretch_at(firmware, function->address + done);
        stretch.size = MIN_OF(stretch.size, function->size - done);
        if (!stretch.size) {
            result.shortfall = "The ELF lacks this code. Give the file that the linker made.";
            break;
        }
        result.rows = must_reserve(result.rows, &room, result.count + 1, sizeof *result.rows);
        struct instruction *row = &result.rows[result.count];
        *row = (struct instruction){.address = function->address + done};
        if (stretch.kind == STRETCH_UNMARKED)
            result.shortfall =
                "The ELF has no $t and $d symbols to tell code from data. Give an unstripped one.";
        if (stretch.kind == STRETCH_DATA || stretch.size < 2 || row->address % 2) {
            read_data(stretch, row);
            decoder.it_state = 0;
        } else {
            read_code(&decoder, stretch, row);
        }
    }
    cs_close(&decoder.handle);
    return result;
}

struct instruction disassemble_one(const struct firmware *firmware, uint32_t address)
{
    const struct function *function = firmware_function_at(firmware, address);
    struct instruction found = {address, .size = 0};
    if (!function)
        return found;
    /* From the start, since an IT instruction changes those after it. */
    const uint32_t longest = 4;
    const struct disassembly listing = disassemble(
        firmware, &(struct function){.address = function->address,
                                     .size = MIN_OF(function->size, address - function->address + longest)});
    for (size_t i = 0; i < listing.count; i++)
        found = listing.rows[i].address == address ? listing.rows[i] : found;
    free(listing.rows);
    return found;
}
