#include "src/export/ctf/ctf_graph.h"

#include "probe/base/memory.h"
#include "src/export/ctf/ctf_schema.h"

#include <babeltrace2/babeltrace.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/*
 * For the caller to release; NULL if memory ran out. Its streams and event classes are in the schema's order,
 * and a packet's context is the core's number alone.
 */
static bt_trace *ctf_classes_make_trace(bt_self_component *component, const struct ctf_schema *schema)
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

struct source {
    const struct ctf_schema *schema;
    FILE *messages;
    bt_trace *trace;
    bt_stream *streams[CTF_STREAM_LIMIT]; /* held, as a packet of a borrowed one would free the trace */
    bt_packet *packets[CTF_STREAM_LIMIT]; /* those that are open */
    char *batch;
    size_t at, size, capacity;
};

static void read_bytes(struct source *source, void *to, size_t size)
{
    memcpy(to, source->batch + source->at, size);
    source->at += size;
}

/* False at the end. */
static bool read_header(struct source *source, struct ctf_message *header)
{
    if (source->at == source->size) {
        size_t size;
        if (fread(&size, sizeof size, 1, source->messages) != 1)
            return false;
        source->batch = must_reserve(source->batch, &source->capacity, size, 1);
        if (fread(source->batch, size, 1, source->messages) != 1)
            return false;
        source->at = 0;
        source->size = size;
    }
    read_bytes(source, header, sizeof *header);
    return true;
}

static bool read_field(struct source *source, enum ctf_type type, bt_field *field)
{
    if (type == CTF_TEXT) {
        const char *text = source->batch + source->at;
        source->at += strlen(text) + 1;
        return bt_field_string_set_value(field, text) == 0;
    }
    uint64_t number;
    read_bytes(source, &number, sizeof number);
    bt_field_integer_unsigned_set_value(field, number);
    return true;
}

static bt_message *read_event(struct source *source, bt_self_message_iterator *iterator, bt_stream *stream,
                              const struct ctf_message *header)
{
    const struct ctf_field *fields = source->schema->classes[header->class_index].fields;
    const bt_event_class *event_class =
        bt_stream_class_borrow_event_class_by_index(bt_stream_borrow_class(stream), header->class_index);
    bt_message *message = bt_message_event_create_with_packet_and_default_clock_snapshot(
        iterator, event_class, source->packets[header->stream], header->tick);
    if (!message)
        return NULL;
    bt_field *payload = bt_event_borrow_payload_field(bt_message_event_borrow_event(message));
    for (size_t i = 0; message && fields[i].name; i++)
        if (!read_field(source, fields[i].type, bt_field_structure_borrow_member_field_by_index(payload, i)))
            BT_MESSAGE_PUT_REF_AND_RESET(message);
    return message;
}

static bt_message *begin_packet(struct source *source, bt_self_message_iterator *iterator, bt_stream *stream,
                                const struct ctf_message *header)
{
    bt_packet *packet = source->packets[header->stream] = bt_packet_create(stream);
    if (!packet)
        return NULL;
    bt_field *core =
        bt_field_structure_borrow_member_field_by_index(bt_packet_borrow_context_field(packet), 0);
    bt_field_integer_unsigned_set_value(core, header->stream);
    return bt_message_packet_beginning_create_with_default_clock_snapshot(iterator, packet, header->tick);
}

static bt_message *end_packet(struct source *source, bt_self_message_iterator *iterator,
                              const struct ctf_message *header)
{
    bt_message *message = bt_message_packet_end_create_with_default_clock_snapshot(
        iterator, source->packets[header->stream], header->tick);
    BT_PACKET_PUT_REF_AND_RESET(source->packets[header->stream]);
    return message;
}

static bt_message *message_of(struct source *source, bt_self_message_iterator *iterator,
                              const struct ctf_message *header)
{
    bt_stream *stream = source->streams[header->stream];
    switch ((enum ctf_message_kind)header->kind) {
    case CTF_STREAM_BEGINS:
        return bt_message_stream_beginning_create(iterator, stream);
    case CTF_PACKET_BEGINS:
        return begin_packet(source, iterator, stream, header);
    case CTF_EVENT:
        return read_event(source, iterator, stream, header);
    case CTF_DISCARDED: /* with no count, since nobody knows it */
        return bt_message_discarded_events_create(iterator, stream);
    case CTF_PACKET_ENDS:
        return end_packet(source, iterator, header);
    case CTF_STREAM_ENDS:
        return bt_message_stream_end_create(iterator, stream);
    }
    return NULL;
}

static bt_message_iterator_class_next_method_status next_messages(bt_self_message_iterator *iterator,
                                                                  bt_message_array_const messages,
                                                                  uint64_t capacity, uint64_t *count)
{
    struct source *source = bt_self_component_get_data(bt_self_message_iterator_borrow_component(iterator));
    struct ctf_message header;
    for (*count = 0; *count < capacity && read_header(source, &header); ++*count) {
        messages[*count] = message_of(source, iterator, &header);
        if (!messages[*count])
            return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_ERROR;
    }
    return *count ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK
                  : BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
}

static bt_component_class_initialize_method_status
start_source(bt_self_component_source *self, bt_self_component_source_configuration *configuration,
             const bt_value *parameters, void *context)
{
    struct source *source = context;
    bt_self_component *component = bt_self_component_source_as_self_component(self);
    (void)configuration, (void)parameters;
    bt_self_component_set_data(component, source);
    source->trace = ctf_classes_make_trace(component, source->schema);
    for (size_t i = 0; source->trace && i < source->schema->stream_count; i++) {
        source->streams[i] = bt_trace_borrow_stream_by_index(source->trace, i);
        bt_stream_get_ref(source->streams[i]);
    }
    return source->trace && bt_self_component_source_add_output_port(self, "out", NULL, NULL) == 0
               ? BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK
               : BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_MEMORY_ERROR;
}

static const bt_port_output *add_source(bt_graph *graph, struct source *source)
{
    const bt_component_source *component = NULL;
    bt_message_iterator_class *iterator = bt_message_iterator_class_create(next_messages);
    bt_component_class_source *kind = iterator ? bt_component_class_source_create("itmtop", iterator) : NULL;
    const bool fine = kind && bt_component_class_source_set_initialize_method(kind, start_source) == 0 &&
                      bt_graph_add_source_component_with_initialize_method_data(
                          graph, kind, "trace", NULL, source, BT_LOGGING_LEVEL_NONE, &component) == 0;
    bt_component_class_source_put_ref(kind);
    bt_message_iterator_class_put_ref(iterator);
    return fine ? bt_component_source_borrow_output_port_by_index_const(component, 0) : NULL;
}

/* For the caller to release. */
static const bt_component_class_sink *find_sink(void)
{
    const bt_plugin *plugin = NULL;
    bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
    /* Everywhere that the babeltrace2 program looks; a broken plugin of another name does not matter. */
    if (bt_plugin_find("ctf", BT_TRUE, BT_TRUE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) != 0) {
        bt_current_thread_clear_error();
        return NULL;
    }
    const bt_component_class_sink *kind = bt_plugin_borrow_sink_component_class_by_name_const(plugin, "fs");
    bt_component_class_sink_get_ref(kind);
    bt_plugin_put_ref(plugin);
    return kind;
}

static const bt_port_input *add_sink(bt_graph *graph, const char *folder)
{
    const bt_component_sink *component = NULL;
    const bt_component_class_sink *kind = find_sink();
    bt_value *parameters = bt_value_map_create();
    const bool fine =
        kind && parameters && bt_value_map_insert_string_entry(parameters, "path", folder) == 0 &&
        bt_value_map_insert_bool_entry(parameters, "assume-single-trace", BT_TRUE) == 0 &&
        bt_value_map_insert_bool_entry(parameters, "quiet", BT_TRUE) == 0 &&
        bt_graph_add_sink_component(graph, kind, "files", parameters, BT_LOGGING_LEVEL_NONE, &component) == 0;
    bt_value_put_ref(parameters);
    bt_component_class_sink_put_ref(kind);
    return fine ? bt_component_sink_borrow_input_port_by_index_const(component, 0) : NULL;
}

bool ctf_graph_is_available(struct error *error)
{
    const bt_component_class_sink *kind = find_sink();
    bt_component_class_sink_put_ref(kind);
    return kind ||
           error_set(error, "cannot load libbabeltrace2's plugin ctf, which --format ctf needs. Install "
                            "the Debian package libbabeltrace2-0 again, or name the plugin's folder in "
                            "BABELTRACE_PLUGIN_PATH.");
}

static bool explain(struct error *error)
{
    const bt_error *failure = bt_current_thread_take_error();
    if (!failure)
        return error_set(error, "libbabeltrace2 failed");
    error_set(error, "%.500s", bt_error_cause_get_message(bt_error_borrow_cause_by_index(failure, 0)));
    bt_error_release(failure);
    return false;
}

bool ctf_graph_run(const struct ctf_schema *schema, FILE *messages, const char *folder, struct error *error)
{
    struct source source = {.schema = schema, .messages = messages};
    bt_graph *graph = bt_graph_create(0);
    const bt_port_output *from = graph ? add_source(graph, &source) : NULL;
    const bt_port_input *to = from ? add_sink(graph, folder) : NULL;
    const bool fine = to && bt_graph_connect_ports(graph, from, to, NULL) == 0 && bt_graph_run(graph) == 0;
    free(source.batch);
    if (!fine)
        return explain(error);
    /* The sink writes the metadata as it is released. Only errno tells if the last of that was refused. */
    errno = 0;
    for (size_t i = 0; i < schema->stream_count; i++)
        bt_stream_put_ref(source.streams[i]);
    bt_trace_put_ref(source.trace);
    bt_graph_put_ref(graph);
    const bool refused = errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO;
    return !refused || error_set(error, "%s", errno_text(errno).text);
}
