#include "ui/key_bar.h"

#include "ui/views/view.h"

#include <stdio.h>

struct hint {
    struct key_name keys;
    const char *text;
};

static struct hint hint_for(const struct binding *binding, bool frozen)
{
    struct hint hint = {keys_name(binding->keys[0]), binding->bar.text};
    if (binding->bar.keys)
        snprintf(hint.keys.text, sizeof hint.keys.text, "%s", binding->bar.keys);
    if (binding->action == ACTION_VIEW)
        snprintf(hint.keys.text, sizeof hint.keys.text, "1-%c", view_key(top_views[top_view_count - 1]));
    if (binding->action == ACTION_FREEZE && frozen)
        hint.text = "Resume";
    return hint;
}

void key_bar_draw(struct canvas canvas, uint64_t actions, bool frozen)
{
    struct hint hints[SLOT_LIMIT];
    struct slot slots[SLOT_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < binding_count && count < SLOT_LIMIT; i++) {
        if (!bindings[i].bar.text || !(actions & ACTION_BIT(bindings[i].action)))
            continue;
        const struct hint hint = hint_for(&bindings[i], frozen);
        const int width = canvas_measure(canvas, hint.keys.text) + 1 + canvas_measure(canvas, hint.text);
        hints[count] = hint;
        slots[count++] = (struct slot){.least = width, .most = width, .rank = bindings[i].bar.rank};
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
