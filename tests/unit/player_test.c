/* Every snapshot here is due so late that only an order can let it through. */
#include "probe/base/host.h"
#include "src/session/player.h"
#include "tests/support/unit.h"

#define HOUR 3600.0

static struct player *open_player(void)
{
    struct error error;
    struct player *player = player_open(&error);
    assert_non_null(player);
    assert_true(player_admit(player, 0, false));
    return player;
}

static void *admit_three(void *player)
{
    for (int hour = 1; hour <= 3; hour++)
        player_admit(player, hour * HOUR, false);
    return NULL;
}

static void await_position(struct player *player, double position)
{
    while (player_state(player).position < position)
        host_sleep_ns(NS_PER_MS);
    assert_true(player_state(player).position == position);
}

static void each_step_lets_one_through(void **state)
{
    (void)state;
    struct player *player = open_player();
    struct error error;
    pthread_t thread;
    assert_true(host_start_thread(&thread, admit_three, player, &error));
    for (int hour = 1; hour <= 2; hour++) {
        player_step(player);
        await_position(player, hour * HOUR);
        assert_true(player_state(player).paused);
    }
    player_stop(player);
    pthread_join(thread, NULL);
    player_close(player);
}

static void a_seek_passes_over_what_lies_before(void **state)
{
    (void)state;
    struct player *player = open_player();
    player_seek(player, 2.5 * HOUR, false);
    player_admit(player, 2 * HOUR, false); /* it passes, or is shown as progress */
    assert_true(player_state(player).seeking);
    assert_true(player_admit(player, 3 * HOUR, false));
    assert_false(player_state(player).seeking);
    player_seek(player, 9 * HOUR, false);
    assert_true(player_admit(player, 4 * HOUR, true));
    player_seek(player, 9 * HOUR, false);
    assert_false(player_state(player).seeking);
    player_close(player);
}

static void nothing_of_the_old_pass_comes_after_a_seek_backwards(void **state)
{
    (void)state;
    struct player *player = open_player();
    assert_false(player_must_rewind(player, false));
    player_seek(player, HOUR, true);
    assert_false(player_admit(player, 5 * HOUR, true));
    assert_true(player_must_rewind(player, true));
    player_admit(player, 0, false);
    assert_true(player_state(player).seeking);
    assert_true(player_admit(player, HOUR, false));
    player_stop(player);
    assert_false(player_must_rewind(player, true));
    player_close(player);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_lets_one_through),
        cmocka_unit_test(a_seek_passes_over_what_lies_before),
        cmocka_unit_test(nothing_of_the_old_pass_comes_after_a_seek_backwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
