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

/* As a word of a line that marks keys, or by itself if it is no single character. */
static bool is_listed(FILE *manual, const char *name)
{
    char line[256];
    bool in_keys = false;
    rewind(manual);
    while (fgets(line, sizeof line, manual)) {
        in_keys = strncmp(line, ".Sh ", 4) ? in_keys : strcmp(line, ".Sh KEYS\n") == 0;
        if (in_keys && name[1] && strstr(line, name))
            return true;
        char *words = in_keys ? strstr(line, "Ic ") : NULL, *rest = NULL;
        for (char *word; words && (word = strtok_r(rest ? NULL : words, " \n", &rest));) {
            const char *plain = strcmp(word, "\\e") == 0       ? "\\"
                                : strncmp(word, "\\&", 2) == 0 ? word + 2
                                                               : word;
            if (strcmp(word, ",") != 0 && strcmp(plain, name) == 0)
                return true;
        }
    }
    return false;
}

static void the_manual_lists_every_key(void **state)
{
    (void)state;
    char path[4096];
    const char *top = getenv("TOP_SRCDIR"); // NOLINT(concurrency-mt-unsafe): there is one thread
    snprintf(path, sizeof path, "%s/man/itmtop.1", top ? top : ".");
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
