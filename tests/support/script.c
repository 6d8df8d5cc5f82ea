#include "tests/support/script.h"

#include <stdlib.h>
#include <string.h>

struct bytes assemble(const char *script)
{
    struct bytes bytes = {0};
    for (char *next; *script; script = next + strspn(next, " ")) {
        const uint32_t number = script[1] > ' ' ? (uint32_t)strtoul(script + 1, NULL, 10) : 0;
        next = (char *)script + strcspn(script, " ");
        if (strchr("><=", *script))
            encode_exception(&bytes, *script == '>' ? 1 : *script == '<' ? 2 : 3, number);
        else if (strchr("+~", *script))
            encode_timestamp(&bytes, number - 1, *script == '~');
        else if (*script == 'c')
            encode_stimulus(&bytes, number >> 8, number & 0xff, 1);
        else if (*script == '!')
            bytes_add(&bytes, 0x70);
        else
            encode_hardware(&bytes, *script == 't' ? 17 : 2, number, 4);
    }
    return bytes;
}

void run_script(struct replay *replay, const char *script, struct pipeline_options options)
{
    struct bytes bytes = assemble(script);
    replay_file(replay, &bytes, options, 0);
    bytes_free(&bytes);
}

void feed_script(struct replay *replay, const char *script)
{
    struct bytes bytes = assemble(script);
    replay_bytes(replay, bytes.data, bytes.size);
    bytes_free(&bytes);
}

void run_scenario(struct replay *replay, struct scenario scenario, struct pipeline_options options,
                  struct truth *truth)
{
    struct bytes bytes = scenario_run(&scenario, truth);
    replay_file(replay, &bytes, options, 0);
    bytes_free(&bytes);
}
