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
    if (binding->action == ACTION_VIEW)
        snprintf(hint.keys.text, sizeof hint.keys.text, "1-%c", view_key(top_views[top_view_count - 1]));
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
#define LAST_ACTIONS (ACTION_BIT(ACTION_HEALTH) | ACTION_BIT(ACTION_LEAVE) | ACTION_BIT(ACTION_QUIT))

static size_t choose(const struct binding *chosen[SLOT_LIMIT], size_t count, uint64_t actions,
                     enum key_scope scope)
{
    for (size_t i = 0; i < binding_count && count < SLOT_LIMIT; i++)
        if (bindings[i].bar.text && actions & ACTION_BIT(bindings[i].action) &&
            keys_binding(bindings[i].action, scope) == &bindings[i])
            chosen[count++] = &bindings[i];
    return count;
}

void key_bar_draw(struct canvas canvas, const struct scene *scene, uint64_t actions, enum key_scope scope)
{
    struct hint hints[SLOT_LIMIT];
    struct slot slots[SLOT_LIMIT];
    const struct binding *chosen[SLOT_LIMIT];
    const size_t count =
        choose(chosen, choose(chosen, 0, actions & ~LAST_ACTIONS, scope), actions & LAST_ACTIONS, scope);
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
