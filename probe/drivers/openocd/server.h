/* What the parts of the OpenOCD adapter share. */
#ifndef ITMTOP_PROBE_DRIVERS_OPENOCD_SERVER_H
#define ITMTOP_PROBE_DRIVERS_OPENOCD_SERVER_H

#include "probe/drivers/openocd/notices.h"
#include "probe/drivers/openocd/openocd.h"
#include "probe/drivers/openocd/tcl.h"

/*
 * OpenOCD waits for a full socket, and its debugger with it. So a capture that itmtop started ends by itself
 * if no script comes for this long, as after Ctrl-Z.
 */
#define LOAN_MS "1000"

enum {
    SERVER_TARGETS = 8,
    SERVER_UNITS = 8,
    UNKNOWN_AP = 256,
};

/* One of OpenOCD's targets, as the way to an access port's memory. */
struct route {
    struct tcl_word target;
    uint32_t ap;
};

/* One of OpenOCD's TPIU or SWO objects. */
struct trace_unit {
    struct tcl_word name; /* empty until one is chosen */
    uint32_t ap, base;
};

struct server {
    struct adapter adapter;
    char address[OPENOCD_ADDRESS_SIZE];
    struct tcl *tcl;

    bool high_level; /* an hla driver, which hides the debug port's registers */
    unsigned core;   /* which of its Cortex-M targets */
    struct tcl_word dap;
    struct route routes[SERVER_TARGETS]; /* the core's is the first */
    size_t route_count;

    bool is_stlink, knows_stlink_model;
    bool has_borrowed;            /* a unit may be enabled by us */
    struct swo_abilities own_swo; /* while nobody else captures */
    uint32_t lent_baud;           /* of our own capture, or 0 */
    uint32_t others_baud;         /* of a capture that the user set up, or 0 */
    uint32_t trace_clock;
    struct trace_unit unit;
    struct notices notices;
};

static inline struct server *server_of(struct adapter *adapter)
{
    return (struct server *)adapter;
}

/* openocd.c */
/* After a change to the core's target or to `lent_baud`. */
void server_post_lookout(struct server *server);

/* access.c */
enum adapter_status server_find_targets(struct server *server, struct error *error);
enum adapter_status server_reach_core(struct server *server, uint32_t *dpidr, struct error *error);
/* The last script's result, as a name. */
enum adapter_status server_take_name(struct server *server, struct tcl_word *name, struct error *error);
/* NULL if OpenOCD has no target there. */
const struct route *server_route(const struct server *server, uint32_t ap);
enum adapter_status server_read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                                   struct error *error);
enum adapter_status server_read(struct adapter *adapter, struct memory_port port, uint32_t address,
                                uint32_t *words, size_t count, struct error *error);
enum adapter_status server_read_repeated(struct adapter *adapter, struct memory_port port, uint32_t address,
                                         uint32_t *words, size_t count, struct error *error);
enum adapter_status server_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                                 uint32_t value, unsigned width, struct error *error);

/* swo.c */
enum adapter_status server_learn_probe(struct server *server, struct error *error);
enum adapter_status server_find_other_capture(struct server *server, struct error *error);
void server_end_capture(struct server *server);
enum adapter_status server_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                            struct error *error);
void server_swo_use_clock(struct adapter *adapter, uint32_t trace_clock);
enum adapter_status server_swo_start(struct adapter *adapter, uint32_t baud, struct error *error);
enum adapter_status server_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                    bool *overrun, struct error *error);
enum adapter_status server_swo_stop(struct adapter *adapter, struct error *error);

#endif
