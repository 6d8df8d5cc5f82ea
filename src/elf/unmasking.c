#include "src/elf/unmasking.h"

#include "probe/base/bytes.h"
#include "src/elf/abstract_core.h"

enum {
    /* A core may run so many more instructions before it takes an exception that was just unmasked. */
    UNMASKING_DELAY = 2,
    LONGEST_EXIT = 256, /* bytes of a function such as vPortExitCritical */
    SYSM_PRIMASK = 16,
    SYSM_FAULTMASK = 19, /* BASEPRI and BASEPRI_MAX lie between */
};

bool code_step_back(const struct firmware *firmware, uint32_t *address)
{
    size_t file;
    const uint32_t size = firmware_spot(firmware, *address - 2, &file) == SPOT_INSTRUCTION ? 2 : 4;
    struct thumb_instruction instruction;
    *address -= size;
    return firmware_spot(firmware, *address, &file) == SPOT_INSTRUCTION &&
           decode_at(firmware, *address, &instruction) == size && instruction.kind != THUMB_CALL &&
           instruction.kind != THUMB_BRANCH_EXCHANGE &&
           !(instruction.kind == THUMB_BRANCH && !instruction.conditional) &&
           !(instruction.kind == THUMB_LOAD && instruction.transferred_count &&
             instruction.transferred[instruction.transferred_count - 1] == THUMB_PC);
}

static bool unmasks(const struct firmware *firmware, uint32_t address, enum masks masks)
{
    const struct stretch code = firmware_stretch_at(firmware, address);
    const uint16_t first = code.size >= 2 ? load_le16(code.bytes) : 0;
    const uint8_t special = code.size >= 4 ? code.bytes[2] : 0;
    const bool is_mask = masks == MASKS_WITH_BASEPRI ? special >= SYSM_PRIMASK && special <= SYSM_FAULTMASK
                                                     : special == SYSM_PRIMASK || special == SYSM_FAULTMASK;
    return (first & 0xfffc) == 0xb660 || ((first & 0xfff0) == 0xf380 && is_mask);
}

bool code_find_unmasking(const struct firmware *firmware, uint32_t *address, enum masks masks)
{
    for (unsigned back = 0; back <= UNMASKING_DELAY && code_step_back(firmware, address); back++)
        if (unmasks(firmware, *address, masks))
            return true;
    return false;
}

bool code_ends_critical_section(const struct firmware *firmware, uint32_t address)
{
    struct thumb_instruction call;
    if (code_find_unmasking(firmware, &address, MASKS_WITH_BASEPRI))
        return true;
    const bool is_direct =
        decode_at(firmware, address, &call) && call.kind == THUMB_CALL && call.rm == THUMB_NO_REGISTER;
    const struct function *callee = is_direct ? firmware_function_at(firmware, call.immediate) : NULL;
    for (uint32_t at = 0; callee && callee->size <= LONGEST_EXIT && at < callee->size; at += 2)
        if (unmasks(firmware, callee->address + at, MASKS_WITH_BASEPRI))
            return true;
    return false;
}
