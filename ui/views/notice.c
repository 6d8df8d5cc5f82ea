#include "ui/views/notice.h"

#include "probe/base/memory.h"

const char *notice_of(const struct scene *scene, const char *code)
{
    const struct diagnostic *diagnostic = figures_diagnostic(&scene->snapshot->total, code);
    return diagnostic ? diagnostic->message : NULL;
}

const char *notice_of_firmware(const struct scene *scene)
{
    static const char *const codes[] = {"no-elf", "no-symbols", "no-lines"};
    const char *notice = NULL;
    for (size_t i = 0; i < COUNT_OF(codes) && !notice; i++)
        notice = notice_of(scene, codes[i]);
    return notice;
}

const char *notice_why_empty(const struct scene *scene, bool in_total, const char *code,
                             const char *otherwise)
{
    const struct snapshot *snapshot = scene->snapshot;
    if (snapshot->state == CAPTURE_WAITING && (snapshot->status[0] || !in_total))
        return snapshot->status[0] ? snapshot->status : "Waiting for trace.";
    if (snapshot->state == CAPTURE_HALTED && !in_total)
        return "The core is halted. Figures come once it runs.";
    if (!scene->since_start && snapshot->windows == 0)
        return "The first window is still open.";
    if (in_total)
        return "Nothing in this window. Press z for everything since the start.";
    const char *message = notice_of(scene, code);
    return message ? message : otherwise;
}

static int height_of(struct canvas inside, const char *text)
{
    return canvas_paragraph(canvas_below(canvas_inset(inside), inside.height), 0, 0, ROLE_TEXT, text);
}

static void draw(struct canvas inside, enum role role, const char *text)
{
    const bool cut = height_of(inside, text) > inside.height && inside.height > 1;
    struct canvas canvas = canvas_inset(inside);
    if (cut) {
        canvas_print(canvas, 0, canvas.height - 1, ROLE_DIM, "%s press ! for the rest",
                     canvas.symbols->ellipsis);
        canvas.height--;
    }
    canvas_paragraph(canvas, 0, 0, role, text);
}

void notice_draw(struct canvas inside, const char *text)
{
    draw(inside, ROLE_TEXT, text);
}

struct canvas notice_draw_below(struct canvas inside, int needed, const char *text)
{
    if (!text)
        return inside;
    const int wanted = height_of(inside, text);
    const int height = MIN_OF(wanted, inside.height - needed);
    if (height < MIN_OF(wanted, 2))
        return inside;
    draw(canvas_below(inside, inside.height - height), ROLE_DIM, text);
    inside.height -= height;
    return inside;
}
