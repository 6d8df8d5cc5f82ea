#include "src/query/losses.h"

void losses_list(const struct snapshot *snapshot, struct loss list[LOSS_KINDS])
{
    const struct losses *window = &snapshot->window.losses;
    const struct losses *total = &snapshot->total.losses;
    list[0] = (struct loss){"chip overflows", "chip", window->overflows, total->overflows};
    list[1] = (struct loss){"probe overruns", "probe", window->probe_overruns, total->probe_overruns};
    list[2] = (struct loss){"host drops", "host", window->ring_drops, total->ring_drops};
    list[3] = (struct loss){"link gaps", "link", window->link_gaps, total->link_gaps};
    list[4] = (struct loss){"bad packets", "bad", window->damage, total->damage};
    list[5] = (struct loss){"halts", "halt", window->halts, total->halts};
    list[6] = (struct loss){"resets", "reset", window->resets, total->resets};
    list[7] = (struct loss){"new set-ups", "set-up", window->set_ups, total->set_ups};
}
