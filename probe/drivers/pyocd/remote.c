#include "probe/drivers/pyocd/remote.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    STATUS_OK = 0,
    STATUS_UNPLUGGED = 2,
    STATUS_NO_ACK = 10,
    STATUS_TIME_OUT = 11,
};

static enum adi_ack reject(struct remote *remote, struct error *error)
{
    connection_reject(remote->connection, error);
    return ADI_BROKEN;
}

enum adi_ack remote_call(struct remote *remote, struct error *error, const char *request, const char *format,
                         ...)
{
    char list[64], line[192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(list, sizeof list, format, arguments);
    va_end(arguments);
    const int size = snprintf(line, sizeof line, "{\"id\":%lld,\"request\":\"%s\",\"arguments\":%s}\n",
                              (long long)++remote->id, request, list);
    const char *text = connection_send(remote->connection, line, (size_t)size, error)
                           ? connection_take_until(remote->connection, '\n', error)
                           : NULL;
    json_decref(remote->reply);
    remote->reply = text ? json_loads(text, 0, NULL) : NULL;
    json_int_t id = 0, status = 0;
    const char *cause = "";
    if (json_unpack(remote->reply, "{s:I,s:I,s?s}", "id", &id, "status", &status, "error", &cause) != 0 ||
        id != remote->id)
        return reject(remote, error);
    if (status != STATUS_OK)
        error_set(error, "pyOCD refused %s: %.200s. Its console may say more.", request, cause);
    return status == STATUS_OK          ? ADI_OK
           : status == STATUS_UNPLUGGED ? ADI_BROKEN
           : status == STATUS_NO_ACK    ? ADI_SILENT
           : status == STATUS_TIME_OUT  ? ADI_WAIT
                                        : ADI_FAULT;
}

const json_t *remote_result(const struct remote *remote)
{
    return json_object_get(remote->reply, "result");
}

enum adi_ack remote_words(struct remote *remote, enum adi_ack ack, uint32_t *words, size_t count,
                          struct error *error)
{
    const json_t *result = remote_result(remote);
    for (size_t i = 0; i < count && ack == ADI_OK; i++) {
        const json_t *word = json_is_array(result) || i ? json_array_get(result, i) : result;
        if (!json_is_integer(word))
            return reject(remote, error);
        words[i] = (uint32_t)json_integer_value(word);
    }
    return ack;
}
