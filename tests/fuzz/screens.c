#include "tests/fuzz/screens.h"

#include "tests/fuzz/fuzz.h"
#include "ui/header.h"
#include "ui/views/view.h"

enum {
    WIDTH = 100,
    HEIGHT = 16,
};

static void require_harmless(const struct surface *surface)
{
    for (const struct cell *cell = surface->cells; cell < surface->cells + surface->width * surface->height;
         cell++)
        REQUIRE(!cell->text[0] || (uint8_t)cell->text[0] >= ' ');
}

static void draw(struct view *view, const struct scene *scene, struct surface *surface)
{
    view_draw(view, scene, surface_clear(surface, WIDTH, HEIGHT), true);
    require_harmless(surface);
}

void draw_views(const struct snapshot *snapshot, const struct figures *figures, struct image_store *store)
{
    struct surface surface = {0};
    const struct scene scene = {.snapshot = snapshot,
                                .latest = snapshot,
                                .figures = figures,
                                .since_start = figures == &snapshot->total,
                                .store = store,
                                .firmware = image_store_firmware(store, snapshot->build),
                                .names = image_store_names(store, snapshot->build)};
    header_draw(surface_clear(&surface, WIDTH, header_height(&scene)), &scene);
    require_harmless(&surface);
    for (size_t i = 0; i <= top_view_count; i++) {
        struct view *view = view_open(i < top_view_count ? top_views[i].type : &health_view, EVERYTHING);
        draw(view, &scene, &surface);
        const struct view_result outcome = view_act(view, &scene, ACTION_DETAIL);
        if (outcome.open == &detail_view) {
            struct view *detail = view_open(outcome.open, outcome.subject);
            draw(detail, &scene, &surface);
            view_close(detail);
        }
        view_close(view);
    }
    surface_free(&surface);
}
