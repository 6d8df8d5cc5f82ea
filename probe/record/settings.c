#include "probe/record/settings.h"

#include "probe/base/bytes.h"

const char *framing_name(enum framing framing)
{
    static const char *const names[] = {"auto", "itm", "tpiu", "oflow"};
    return names[framing];
}

const char *event_counter_name(enum event_counter counter)
{
    static const char *const names[EVENT_COUNTER_COUNT] = {"multi_cycle", "exception", "sleep", "load_store",
                                                           "folded"};
    return names[counter];
}

void settings_set(struct settings *settings, enum setting key, uint64_t value)
{
    settings->present |= UINT64_C(1) << key;
    settings->value[key] = value;
}

bool settings_has(const struct settings *settings, enum setting key)
{
    return settings->present >> key & 1;
}

uint64_t settings_get(const struct settings *settings, enum setting key, uint64_t fallback)
{
    return settings_has(settings, key) ? settings->value[key] : fallback;
}

void settings_merge(struct settings *settings, const struct settings *changes)
{
    for (enum setting key = 0; key < SETTING_COUNT; key++)
        if (settings_has(changes, key))
            settings_set(settings, key, changes->value[key]);
}

size_t settings_encode(uint8_t payload[SETTINGS_MAX_SIZE], const struct settings *settings)
{
    size_t size = 0;
    for (enum setting key = 0; key < SETTING_COUNT; key++) {
        if (!settings_has(settings, key))
            continue;
        store_le32(payload + size, key);
        store_le64(payload + size + 4, settings->value[key]);
        size += SETTING_SIZE;
    }
    return size;
}

struct settings settings_decode(const struct record *record)
{
    struct settings settings = {0};
    for (size_t at = 0; at + SETTING_SIZE <= record->size; at += SETTING_SIZE) {
        const uint32_t key = load_le32(record->payload + at);
        if (key < SETTING_COUNT)
            settings_set(&settings, (enum setting)key, load_le64(record->payload + at + 4));
    }
    if (settings.value[SETTING_CLOCK_HZ] > FASTEST_CLOCK_HZ)
        settings.value[SETTING_CLOCK_HZ] = 0;
    return settings;
}
