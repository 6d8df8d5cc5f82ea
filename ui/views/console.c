/* What the firmware has printed, with the target's time. */
#include "src/snapshot/console.h"
#include "probe/base/memory.h"
#include "src/timeline/query.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LINES_OF_A_COLOUR 32 /* at the most, so that a search through all lines stays quick */

struct console_view {
    struct view view;
    const struct console *console; /* NULL if it has no line */
    bool browsing;                 /* rather than following the newest line */
    bool several_ports, has_rtt;
    int skip;
};

enum {
    TIME,
    PORT,
    TEXT
};

static const struct column columns[] = {
    [TIME] = {"TIME", COLUMN_ORDINAL, 1, 10, 0},
    [PORT] = {"PORT", COLUMN_ORDINAL, 2, 5, 0},
    [TEXT] = {"TEXT", COLUMN_TEXT, SLOT_PINNED, 20, 4 * CONSOLE_TEXT_SIZE},
};

static const struct console_line *line_at(const void *data, size_t row)
{
    return &((const struct console_view *)data)->console->lines[row];
}

static uint64_t identify(const void *data, size_t row)
{
    return line_at(data, row)->serial;
}

/* A colour lasts until it is changed, also over a line's end. */
static struct text_colour colour_before(const struct console_view *self, size_t row)
{
    struct text_colour colour = {0};
    for (size_t i = row - MIN_OF(row, LINES_OF_A_COLOUR); i < row; i++)
        if (line_at(self, i)->port == line_at(self, row)->port && strchr(line_at(self, i)->text, '\x1b'))
            colour_codes_strip(NULL, line_at(self, i)->text, &colour);
    return colour;
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct console_view *self = data;
    const struct scene *scene = self->view.scene;
    const struct console_line *line = line_at(data, row);
    if (column == TEXT) {
        colour_codes_strip(field->buffer.text, line->text, &(struct text_colour){0});
        field_text(field, ROLE_TEXT, field->buffer.text);
        field->coloured = line->text;
        field->colour = colour_before(self, row);
        field->skip = self->skip;
        field->note = !line->broken             ? NULL
                      : line->port < PORT_COUNT ? "(trace lost)"
                                                : "(more may be missing)";
        return;
    }
    if (column == PORT) {
        field_print(field, ROLE_DIM, "%s%u", console_line_is_rtt(line) ? "RTT" : "",
                    console_line_number(line));
        field->known = true;
        field->value = line->port;
        return;
    }
    if (console_line_is_rtt(line))
        field_print(field, ROLE_DIM, "~%.3f s",
                    line->time && line->seconds >= 0 ? line->seconds : line->host_seconds);
    else if (!scene->snapshot->total.timed)
        field_print(field, ROLE_DIM, "-");
    else if (line->seconds >= 0 && !scene->style.cycles)
        field_print(field, ROLE_DIM, "%.6f s", line->seconds);
    else
        field_print(field, ROLE_DIM, "%" PRIu64 " cy", line->time);
    field->known = true;
    field->value = (double)row;
}

static const struct table_model model = {columns, COUNT_OF(columns), TIME, identify, fill, NULL, NULL};

static void follow(struct console_view *self)
{
    if (!self->browsing)
        table_act(self->view.table, ACTION_LAST);
}

static void refresh(struct view *view)
{
    struct console_view *self = (struct console_view *)view;
    const struct console *console = view->scene->snapshot->console;
    self->console = console && console->count ? console : NULL;
    for (size_t i = 0; self->console && i < console->count; i++) {
        self->several_ports |= console->lines[i].port != 0;
        self->has_rtt |= console_line_is_rtt(&console->lines[i]);
    }
    table_update(view->table, self->console ? console->count : 0, self->several_ports ? 0 : COLUMN_BIT(PORT));
    follow(self);
}

static const char *why_empty(const struct scene *scene)
{
    const struct snapshot *latest = scene->latest;
    if (latest->state == CAPTURE_REPLAY || latest->state == CAPTURE_ENDED)
        return "There is no text in the trace so far.";
    const struct firmware *firmware = image_store_firmware(scene->store, latest->build);
    if (notice_of(scene, "no-rtt"))
        return notice_of(scene, "no-rtt");
    if (firmware && settings_has(&latest->settings, SETTING_PORTS) &&
        firmware_symbol(firmware, "_SEGGER_RTT", &(uint32_t){0}))
        return "Nothing has come by RTT yet. For prints to stimulus port 0, press 0.";
    if (!settings_has(&latest->settings, SETTING_PORTS))
        return "Nothing has been printed. With this source itmtop cannot turn a stimulus port on, so the "
               "firmware or the debugger must set bit 0 of ITM_TER.";
    if (settings_get(&latest->settings, SETTING_PORTS, 0) & 1)
        return "Port 0 is on, and nothing has been printed to it yet.";
    return "Nothing has been printed. Press 0 to turn stimulus port 0 on. The firmware's prints then wait "
           "for the link, which changes its timing, so itmtop does not do that unasked.";
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct console_view *self = (struct console_view *)view;
    const bool on = settings_get(&view->scene->latest->settings, SETTING_PORTS, 0) & 1;
    char note[64];
    snprintf(note, sizeof note, "%s%s%s", self->has_rtt ? "~ by the host's time, " : "",
             on ? "port 0 on, " : "", self->browsing ? "not following" : "following");
    const struct canvas inside =
        border_draw(canvas, (struct border){view_key(view->type), view->type->name, note, focused});
    if (!self->console) {
        notice_draw(inside, why_empty(view->scene));
        return;
    }
    table_draw(view->table, inside, focused);
    table_draw_footer(view->table, canvas);
}

static struct view_result act(struct view *view, enum action action)
{
    struct console_view *self = (struct console_view *)view;
    size_t row;
    switch (action) {
    case ACTION_OPEN:
        if (!table_choose(view->table, &row))
            return (struct view_result){0};
        const uint64_t time = line_at(self, row)->time;
        return (struct view_result){.handled = true,
                                    .open = &timeline_view,
                                    .subject = {.context = LANE_EVENTS, .range = {time, time + 1}}};
    case ACTION_FOLLOW:
    case ACTION_LAST:
        self->browsing = action == ACTION_FOLLOW && !self->browsing;
        follow(self);
        return (struct view_result){.handled = true};
    case ACTION_UP:
    case ACTION_PAGE_UP:
    case ACTION_FIRST:
    case ACTION_SEARCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        self->browsing = true;
        return (struct view_result){0};
    default:
        return (struct view_result){.handled = scroll_sideways(&self->skip, columns[TEXT].most, action)};
    }
}

static struct view_result click(struct view *view, int key, struct point point)
{
    (void)point;
    ((struct console_view *)view)->browsing |= key == PRESS_CLICK;
    return (struct view_result){0};
}

const struct view_type console_view = {
    .name = "Console",
    .size = sizeof(struct console_view),
    .actions = {ACTION_OPEN, ACTION_FOLLOW},
    .scope = SCOPE_CONSOLE,
    .model = &model,
    .refresh = refresh,
    .draw = draw,
    .act = act,
    .click = click,
};
