#include "ui/key_bar.h"

#include "ui/views/view.h"

#include <stdio.h>

struct hint {
    struct key_name keys;
    const char *text;
};

static struct hint hint_for(const struct binding *binding, const struct scene *scene)
{
    struct hint hint = {keys_name(binding->keys[0]), binding->bar.text};
    if (binding->bar.keys)
        snprintf(hint.keys.text, sizeof hint.keys.text, "%s", binding->bar.keys);
    if (binding->action == ACTION_FREEZE && scene->frozen)
        hint.text = "Resume";
    if (binding->action == ACTION_PAUSE && scene->playback.paused)
        hint.text = "Play";
    return hint;
}

/* Whatever has stopped the figures, the key that starts them again stays in sight. */
static int rank_of(const struct binding *binding, const struct scene *scene)
{
    if (binding->action == ACTION_FREEZE ? scene->frozen
                                         : binding->action == ACTION_PAUSE && scene->playback.paused)
        return 2;
    return binding->action == ACTION_SAVE && scene->frozen ? 5 : binding->bar.rank;
}

/* These end the bar wherever help lists them, so that they are always found in one place. */
static bool comes_last(enum action action)
{
    return action == ACTION_HEALTH || action == ACTION_LEAVE || action == ACTION_QUIT;
}

void key_bar_draw(struct canvas canvas, const struct scene *scene, const bool offered[ACTION_COUNT],
                  enum key_scope scope)
{
    struct hint hints[SLOT_LIMIT];
    struct slot slots[SLOT_LIMIT];
    const struct binding *chosen[SLOT_LIMIT];
    size_t count = 0;
    for (int last = 0; last < 2; last++)
        for (const struct binding *row = bindings; row < bindings + binding_count && count < SLOT_LIMIT;
             row++)
            if (row->bar.text && offered[row->action] && comes_last(row->action) == last &&
                keys_binding(row->action, scope) == row)
                chosen[count++] = row;
    for (size_t i = 0; i < count; i++) {
        const struct hint hint = hint_for(chosen[i], scene);
        const int width = canvas_measure(canvas, hint.keys.text) + 1 + canvas_measure(canvas, hint.text);
        hints[i] = hint;
        slots[i] = (struct slot){.least = width, .most = width, .rank = rank_of(chosen[i], scene)};
    }

    canvas = canvas_inset(canvas);
    layout_slots(slots, count, canvas.width, 0);
    for (size_t i = 0; i < count; i++) {
        if (!slots[i].width)
            continue;
        const int x = canvas_text(canvas, slots[i].x, 0, ROLE_KEY, hints[i].keys.text);
        canvas_text(canvas, x + 1, 0, ROLE_TEXT, hints[i].text);
    }
}
