#include "src/export/ctf/ctf_classes.h"

#include <stdbool.h>
#include <stdio.h>

static bt_field_class *make_type(bt_trace_class *trace_class, enum ctf_type type)
{
    static const uint8_t bits[] = {
        [CTF_FLAG] = 1, [CTF_U8] = 8, [CTF_U16] = 16, [CTF_U32] = 32, [CTF_U64] = 64, [CTF_HEX32] = 32};
    if (type == CTF_TEXT)
        return bt_field_class_string_create(trace_class);
    bt_field_class *integer = bt_field_class_integer_unsigned_create(trace_class);
    if (integer)
        bt_field_class_integer_set_field_value_range(integer, bits[type]);
    if (integer && type == CTF_HEX32)
        bt_field_class_integer_set_preferred_display_base(
            integer, BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL);
    return integer;
}

static bt_field_class *make_structure(bt_trace_class *trace_class, const struct ctf_field *fields)
{
    bt_field_class *structure = bt_field_class_structure_create(trace_class);
    for (const struct ctf_field *field = fields; structure && field->name; field++) {
        bt_field_class *type = make_type(trace_class, field->type);
        if (!type || bt_field_class_structure_append_member(structure, field->name, type) != 0)
            BT_FIELD_CLASS_PUT_REF_AND_RESET(structure);
        bt_field_class_put_ref(type);
    }
    return structure;
}

static bool add_event_class(bt_stream_class *stream_class, const struct ctf_class *row)
{
    bt_event_class *event_class = bt_event_class_create(stream_class);
    bt_field_class *payload = make_structure(bt_stream_class_borrow_trace_class(stream_class), row->fields);
    const bool fine = event_class && payload && bt_event_class_set_name(event_class, row->name) == 0 &&
                      bt_event_class_set_payload_field_class(event_class, payload) == 0;
    bt_field_class_put_ref(payload);
    bt_event_class_put_ref(event_class);
    return fine;
}

static bool add_clock(bt_stream_class *stream_class, bt_self_component *component,
                      const struct ctf_schema *schema)
{
    bt_clock_class *clock = bt_clock_class_create(component);
    if (!clock)
        return false;
    bt_clock_class_set_frequency(clock, schema->clock_hz);
    bt_clock_class_set_origin_is_unix_epoch(clock, BT_FALSE);
    const bool fine = bt_clock_class_set_name(clock, schema->clock_name) == 0 &&
                      bt_clock_class_set_description(clock, schema->clock_description) == 0 &&
                      bt_stream_class_set_default_clock_class(stream_class, clock) == 0;
    bt_clock_class_put_ref(clock);
    return fine;
}

/* Discarded events need no times of their own, since a reader takes those of the packet that counts them. */
static bool add_packets(bt_stream_class *stream_class)
{
    /* Viewers know a core by this name. */
    static const struct ctf_field fields[] = {{"cpu_id", CTF_U32}, {0}};
    bt_stream_class_set_supports_packets(stream_class, BT_TRUE, BT_TRUE, BT_TRUE);
    bt_stream_class_set_supports_discarded_events(stream_class, BT_TRUE, BT_FALSE);
    bt_field_class *context = make_structure(bt_stream_class_borrow_trace_class(stream_class), fields);
    const bool fine = context && bt_stream_class_set_packet_context_field_class(stream_class, context) == 0;
    bt_field_class_put_ref(context);
    return fine;
}

static bool add_entry(bt_trace *trace, const struct ctf_entry *entry)
{
    return (entry->text ? bt_trace_set_environment_entry_string(trace, entry->name, entry->text)
                        : bt_trace_set_environment_entry_integer(trace, entry->name, entry->number)) == 0;
}

/* The sink names the file after the stream. */
static bool add_stream(bt_trace *trace, bt_stream_class *stream_class, size_t index)
{
    char name[32];
    snprintf(name, sizeof name, CTF_STREAM_NAME, index);
    bt_stream *stream = bt_stream_create(stream_class, trace);
    const bool fine = stream && bt_stream_set_name(stream, name) == 0;
    bt_stream_put_ref(stream);
    return fine;
}

bt_trace *ctf_classes_make_trace(bt_self_component *component, const struct ctf_schema *schema)
{
    bt_trace_class *trace_class = bt_trace_class_create(component);
    bt_stream_class *stream_class = trace_class ? bt_stream_class_create(trace_class) : NULL;
    bt_trace *trace = stream_class ? bt_trace_create(trace_class) : NULL;
    bool fine = trace && add_clock(stream_class, component, schema) && add_packets(stream_class);
    for (size_t i = 0; i < schema->class_count; i++)
        fine = fine && add_event_class(stream_class, &schema->classes[i]);
    for (size_t i = 0; i < schema->entry_count; i++)
        fine = fine && add_entry(trace, &schema->environment[i]);
    for (size_t i = 0; i < schema->stream_count; i++)
        fine = fine && add_stream(trace, stream_class, i);
    if (!fine)
        BT_TRACE_PUT_REF_AND_RESET(trace);
    bt_stream_class_put_ref(stream_class);
    bt_trace_class_put_ref(trace_class);
    return trace;
}
