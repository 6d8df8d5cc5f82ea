/* An SVD file. It is refused with a cause, or names some interrupt, and only interrupts, in valid UTF-8. */
#include "src/elf/svd.h"
#include "probe/base/text.h"
#include "src/snapshot/snapshot.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

void fuzz_one(struct input input)
{
    struct error error = {0};
    fuzz_file = input;
    struct svd *svd = svd_open("chip.svd", &error);
    if (!svd) {
        REQUIRE(strstr(error.message, "chip.svd"));
        return;
    }
    size_t named = 0;
    for (uint16_t exception = 0; exception <= EXCEPTION_COUNT; exception++) {
        const char *name = svd_interrupt_name(svd, exception);
        if (!name)
            continue;
        REQUIRE(exception >= EXCEPTION_FIRST_IRQ && exception < EXCEPTION_COUNT);
        REQUIRE(name[0] != ' ' && !strpbrk(name, "\t\r\n"));
        char *valid = text_valid_utf8(name);
        require_same_text(name, valid);
        free(valid);
        named++;
    }
    REQUIRE(named);
    svd_close(svd);
}
