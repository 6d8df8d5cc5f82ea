/* What the main thread gives the reader at its start: the input, the user's options and the ELF files' facts.
 */
#ifndef ITMTOP_PROBE_RECORD_READER_OPTIONS_H
#define ITMTOP_PROBE_RECORD_READER_OPTIONS_H

#include "probe/record/firmware_info.h"
#include "probe/record/settings.h"

struct reader_options {
    const char *input;        /* as given to -i; NULL for the one probe on USB */
    bool follow;              /* keep reading a file as it grows */
    bool loop;                /* play a recording that has no host time over and over */
    bool patient;             /* wait for a server that is not up yet, rather than fail */
    uint64_t duration_ns;     /* of host time, where the source has it; 0 for no limit */
    struct settings settings; /* the user's; a serial port takes its baud rate from here */
    struct target_options target;
    struct firmware_info info;
    const struct build_supply *builds; /* NULL if no ELF files are watched */
};

#endif
