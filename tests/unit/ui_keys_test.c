#include "tests/support/unit.h"
#include "ui/base/keys.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void a_key_has_one_action_in_every_view(void **state)
{
    (void)state;
    for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++)
        for (size_t k = 0; k < BINDING_KEYS && binding->keys[k]; k++)
            assert_int_equal(keys_action(binding->keys[k]), binding->action);
}

/* In a cell of a table that stands before the columns are explained, since single letters mean other things
 * there. */
static bool is_listed(FILE *manual, const char *name)
{
    char line[512], quoted[32];
    snprintf(quoted, sizeof quoted, "`%s`", name);
    rewind(manual);
    while (fgets(line, sizeof line, manual) && strcmp(line, "## Columns\n") != 0)
        if (line[0] == '|' && strstr(line, quoted))
            return true;
    return false;
}

static void the_manual_lists_every_key(void **state)
{
    (void)state;
    char path[4096];
    const char *top = getenv("TOP_SRCDIR"); // NOLINT(concurrency-mt-unsafe): there is one thread
    snprintf(path, sizeof path, "%s/docs/screen.md", top ? top : ".");
    FILE *manual = fopen(path, "r");
    assert_non_null(manual);
    assert_false(is_listed(manual, "X"));
    for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++)
        for (size_t k = 0; k < BINDING_KEYS && binding->keys[k]; k++)
            if (!is_listed(manual, keys_name(binding->keys[k]).text))
                fail_msg("%s is missing", keys_name(binding->keys[k]).text);
    fclose(manual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_has_one_action_in_every_view),
        cmocka_unit_test(the_manual_lists_every_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
