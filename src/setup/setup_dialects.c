#include "src/setup/setup_script.h"

#include "probe/base/memory.h"

#include <string.h>

#define GDB_WORD "*(unsigned int *)@A"
#define TCL_WORD "[read_memory @A 32 1]"
#define C_WORD "*(volatile uint32_t *)@Au"

static const struct dialect dialects[] = {
    {
        .name = "gdb",
        .comment = "#",
        .usage = "Give this file to GDB's `source` command once it is connected.\n",
        .opening = "set language c\nset mem inaccessible-by-default off\n",
        .closing = "set language auto\n",
        .write = "# @T\nset var " GDB_WORD " = @V\n",
        .modify = "# @T\nset var " GDB_WORD " = (" GDB_WORD " & ~@M) | @V\n",
        .await = "# Wait for @T\n"
                 "set var $itmtop_tries = 100\n"
                 "while $itmtop_tries > 0 && (" GDB_WORD " & @M) != @V\n"
                 "    set var $itmtop_tries = $itmtop_tries - 1\n"
                 "end\n",
        .condition = "if (" GDB_WORD " & @M) @C @V\n",
        .otherwise = "else\n    echo itmtop: @T\\n\n",
        .end = "end\n",
    },
    {
        .name = "openocd",
        .comment = "#",
        .usage = "Give this file to OpenOCD 0.12 or later with -f, after the target's. @T runs it again.\n",
        .opening = "proc @T {} {\n",
        .closing = "}\n\ninit\n@T\n",
        .write = "write_memory @A 32 @V ;# @T\n",
        .modify = "write_memory @A 32 [expr {(" TCL_WORD " & ~@M) | @V}] ;# @T\n",
        .await = "for {set tries 100} {$tries > 0 && (" TCL_WORD " & @M) != @V} {incr tries -1} {} ;# @T\n",
        .condition = "if {(" TCL_WORD " & @M) @C @V} {\n",
        .otherwise = "} else {\n    echo {itmtop: @T}\n",
        .end = "}\n",
        .margin = 1,
    },
    {
        .name = "c",
        .comment = "//",
        .usage =
            "Include this file in C or C++, and call @T() from privileged code, after any clock set-up.\n",
        .opening = "#include <stdint.h>\n\nstatic inline void @T(void)\n{\n",
        .closing = "}\n",
        .write = C_WORD " = @Vu; // @T\n",
        .modify = C_WORD " = (" C_WORD " & ~@Mu) | @Vu; // @T\n",
        .await = "for (int tries = 100000; tries > 0 && (" C_WORD " & @Mu) != @Vu; tries--) {} // @T\n",
        .condition = "if ((" C_WORD " & @Mu) @C @Vu) {\n",
        .otherwise = "} else {\n    // @T\n",
        .end = "}\n",
        .margin = 1,
        .opening_with_task = "#include <stdint.h>\n\n"
                             "// Pass the address of the kernel's current task, as in &pxCurrentTCB.\n"
                             "static inline void @T(const volatile void *current_task)\n{\n",
        .write_task = C_WORD " = (uint32_t)(uintptr_t)current_task; // @T\n",
    },
};

const struct dialect *dialect_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (strcmp(dialects[i].name, name) == 0)
            return &dialects[i];
    return NULL;
}
