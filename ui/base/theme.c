#include "ui/base/theme.h"

enum {
    NONE = COLOUR_DEFAULT,
    BLACK,
    RED,
    GREEN,
    YELLOW,
    BLUE,
    MAGENTA,
    CYAN,
    WHITE,
};

struct shade {
    short rich, basic; /* of 256 colours, and of 8 */
};

/* Text on the terminal's own background has mid-tones only, which can be read on black and on white. */
static const struct {
    struct shade foreground, background;
    bool bold;
} palette[ROLE_LOG] = {
    [ROLE_TEXT] = {{NONE, NONE}, {NONE, NONE}, false},
    [ROLE_DIM] = {{244, NONE}, {NONE, NONE}, false},
    [ROLE_STRONG] = {{NONE, NONE}, {NONE, NONE}, true},
    [ROLE_BORDER] = {{242, NONE}, {NONE, NONE}, false},
    [ROLE_FOCUS] = {{32, CYAN}, {NONE, NONE}, false},
    [ROLE_KEY] = {{32, CYAN}, {NONE, NONE}, true},
    [ROLE_HEADING] = {{244, NONE}, {NONE, NONE}, true},
    [ROLE_SELECTED] = {{231, BLACK}, {24, CYAN}, false},
    [ROLE_COOL] = {{35, GREEN}, {NONE, NONE}, false},
    [ROLE_WARM] = {{172, YELLOW}, {NONE, NONE}, false},
    [ROLE_HOT] = {{167, RED}, {NONE, NONE}, true},
    [ROLE_INTERRUPT] = {{134, MAGENTA}, {NONE, NONE}, false},
    [ROLE_TASK] = {{35, GREEN}, {NONE, NONE}, false},
    [ROLE_WARNING] = {{172, YELLOW}, {NONE, NONE}, false},
    [ROLE_BADGE_RUNNING] = {{16, BLACK}, {35, GREEN}, true},
    [ROLE_BADGE_WAITING] = {{16, BLACK}, {178, YELLOW}, true},
    [ROLE_BADGE_FROZEN] = {{16, BLACK}, {75, CYAN}, true},
    [ROLE_BADGE_ENDED] = {{16, BLACK}, {248, WHITE}, true},
    [ROLE_BADGE_FAULT] = {{231, WHITE}, {160, RED}, true},
    [ROLE_BOX_INTERRUPT] = {{16, BLACK}, {177, MAGENTA}, false},
    [ROLE_BOX_TASK] = {{16, BLACK}, {78, GREEN}, false},
    [ROLE_BOX_OTHER] = {{16, BLACK}, {248, WHITE}, false},
    [ROLE_BOX_FUNCTION] = {{16, BLACK}, {209, YELLOW}, false},
    [ROLE_BOX_FUNCTION + 1] = {{16, BLACK}, {215, YELLOW}, false},
    [ROLE_BOX_FUNCTION + 2] = {{16, BLACK}, {221, YELLOW}, false},
};

enum role theme_log_role(struct text_colour colour)
{
    return (enum role)(ROLE_LOG + 2 * colour.hue + colour.is_bold);
}

/* The terminal's own colours, as in `itmtop ports`, but for the two that one background or the other hides.
 */
static struct look log_look(int index, int colours)
{
    const short hue = (short)(index / 2 - 1);
    struct look look = {NONE, NONE, index % 2, false};
    if (hue == BLACK && colours >= 256)
        look.foreground = palette[ROLE_DIM].foreground.rich;
    else if (hue != BLACK && hue != WHITE && colours >= 8)
        look.foreground = hue;
    return look;
}

struct look theme_look(enum role role, int colours)
{
    if (role >= ROLE_LOG)
        return log_look((int)role - ROLE_LOG, colours);
    const struct shade foreground = palette[role].foreground;
    const struct shade background = palette[role].background;
    const bool bold = palette[role].bold;
    const bool filled = background.basic != NONE;
    if (colours >= 256)
        return (struct look){foreground.rich, background.rich, bold, false};
    /* Many terminals show bold black as grey. */
    if (colours >= 8)
        return (struct look){foreground.basic, background.basic, bold && !filled, false};
    return (struct look){NONE, NONE, bold, filled};
}

enum role theme_heat(double share)
{
    return share >= 0.25 ? ROLE_HOT : share >= 0.05 ? ROLE_WARM : share >= 0.0005 ? ROLE_COOL : ROLE_DIM;
}

const struct symbols *theme_symbols(bool ascii)
{
    static const struct symbols unicode = {
        .horizontal = "─",
        .vertical = "│",
        .top_left = "╭",
        .top_right = "╮",
        .bottom_left = "╰",
        .bottom_right = "╯",
        .solid = "█",
        .shaded = "▓",
        .hatched = "▒",
        .track = "░",
        .rising = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
        .bar = "■",
        .half_bar = "▪",
        .descending = "▾",
        .ascending = "▴",
        .left = "←",
        .right = "→",
        .separator = "·",
        .ellipsis = "…",
        .branch = "├─",
        .last_branch = "└─",
        .closed = "▸",
        .tick = "┬",
        .pointer = "▼",
        .dotted = "┊",
        .dot = "•",
        .edge = "▏",
    };
    static const struct symbols plain = {
        .horizontal = "-",
        .vertical = "|",
        .top_left = "+",
        .top_right = "+",
        .bottom_left = "+",
        .bottom_right = "+",
        .solid = "#",
        .shaded = "=",
        .hatched = "?",
        .track = ".",
        .rising = {"_", ".", ":", "-", "=", "+", "*", "#"},
        .bar = "#",
        .half_bar = ":",
        .descending = "v",
        .ascending = "^",
        .left = "<-",
        .right = "->",
        .separator = "|",
        .ellipsis = "...",
        .branch = "|-",
        .last_branch = "`-",
        .closed = "+",
        .tick = "+",
        .pointer = "V",
        .dotted = "'",
        .dot = "o",
        .edge = "|",
    };
    return ascii ? &plain : &unicode;
}
