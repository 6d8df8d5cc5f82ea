/* For an adapter that reaches a core's memory, but not the registers of its access port. */
#ifndef ITMTOP_PROBE_DEBUG_HIDDEN_PORT_H
#define ITMTOP_PROBE_DEBUG_HIDDEN_PORT_H

#include "probe/debug/adapter.h"

/* As port_ops.read_ap(). `core_ap` is the only port, and its registers are inferred from what can be seen. */
enum adapter_status hidden_port_read(struct adapter *adapter, uint8_t core_ap, uint8_t ap, uint8_t offset,
                                     uint32_t *value, struct error *error);
/* The same, with the core on port 0. */
enum adapter_status hidden_port_read_first(struct adapter *adapter, uint8_t ap, uint8_t offset,
                                           uint32_t *value, struct error *error);
/* Moves `address` to where port 0 has the same register. ADAPTER_FAULT if it has none. */
enum adapter_status hidden_port_reach(struct memory_port port, uint32_t *address, struct error *error);
/* As memory_ops.sample(), by one read at a time. */
enum adapter_status hidden_port_sample(struct adapter *adapter, struct memory_port port,
                                       const uint32_t *addresses, uint32_t *words, size_t count,
                                       struct error *error);

#endif
