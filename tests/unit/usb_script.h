/* A channel that plays a script, and fails the test on any request that the script does not expect. */
#ifndef ITMTOP_TESTS_UNIT_USB_SCRIPT_H
#define ITMTOP_TESTS_UNIT_USB_SCRIPT_H

#include "probe/usb/channel.h"

/*
 * Steps are separated by commas. Each is a sign, then bytes in hex, where "00*4" repeats one:
 *   >  the request, which may go on with zeros     <  a reply       ~  a reply that the time-out ends
 *   t  bytes on the trace endpoint                 s  bytes that the stream brings
 *   !  the probe is unplugged                      r  the probe is reset
 * A read for which the script has nothing times out.
 */
struct script {
    struct channel channel;
    char text[8192];
    const char *next;
    struct backlog *stream;
    size_t request_size, reply_room; /* of the last one */
    bool closed;
};

void script_open(struct script *script, size_t packet_size, bool hid, bool has_trace);
/* The steps before must all have been played. */
void script_play(struct script *script, const char *steps);
void script_expect_end(const struct script *script);

#define assert_mentions(error, words)                                                                        \
    do {                                                                                                     \
        if (!strstr((error).message, words))                                                                 \
            fail_msg("no \"%s\" in \"%s\"", words, (error).message);                                         \
    } while (0)

#endif
