#include "probe/inspect/builds.h"

#include "probe/inspect/flash_check.h"

static struct build_list list_builds(struct build_follower *follower, bool afresh)
{
    if (!follower->supply)
        return (struct build_list){0};
    if (!follower->running)
        follower->running = follower->supply->first;
    return follower->supply->list(follower->supply->context, afresh);
}

const struct build *builds_find_newest(struct build_follower *follower, bool afresh)
{
    const struct build_list list = list_builds(follower, afresh);
    return list.count && list.items[list.count - 1] != follower->running ? list.items[list.count - 1] : NULL;
}

static void tell_unflashed(struct build_follower *follower, bool unflashed, struct feed *feed)
{
    if (unflashed && !follower->told_unflashed)
        feed_notice(
            feed, "not-flashed", false,
            "The ELF file was rebuilt, but that build is not flashed yet. Names come from the earlier "
            "one until it is.");
    else if (!unflashed && follower->told_unflashed)
        feed_withdraw(feed, "not-flashed");
    follower->told_unflashed = unflashed;
}

const struct build *builds_find_flashed(struct build_follower *follower, struct bus *bus, struct feed *feed,
                                        bool afresh)
{
    const struct build_list list = list_builds(follower, afresh);
    if (!list.count)
        return NULL;
    const struct build *newest = list.items[list.count - 1], *best = follower->running;
    /* On most calls this costs no read, and one while a build waits to be flashed. */
    const bool suspect =
        afresh || (newest != best && flash_check_prefers(bus, &newest->info, &best->info, false));
    /* Each is compared with the best so far, since two builds may agree wherever they differ from a third. */
    for (size_t i = 0; suspect && i < list.count; i++)
        if (list.items[i] != best && flash_check_prefers(bus, &list.items[i]->info, &best->info, true))
            best = list.items[i];
    if (!bus_fine(bus))
        return NULL;
    tell_unflashed(follower, best != newest, feed);
    return best != follower->running ? best : NULL;
}

void builds_switch(struct build_follower *follower, const struct build *build, struct feed *feed)
{
    feed_send(feed, &(struct message){MESSAGE_BUILD, .build = {build->build, .code_sum = build->code_sum}});
    feed_mark(feed, MARK_RELOAD);
    if (build->refusal)
        feed_notice(feed, "reload-limit", true, "%s", build->refusal);
    else if (follower->running->refusal)
        feed_withdraw(feed, "reload-limit");
    follower->running = build;
}
