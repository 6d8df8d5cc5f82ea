/* The register changes that turn trace on and off, in an order that every core and chip accepts. */
#ifndef ITMTOP_PROBE_SETUP_RECIPE_H
#define ITMTOP_PROBE_SETUP_RECIPE_H

#include "probe/chips/chips.h"
#include "probe/record/settings.h"

/* Lets the DWT be read and count cycles. On a core with no ITM that is all there is. */
void recipe_counter(struct change_list *list, bool has_itm);
/* The vendor's steps, which also give the TPIU its clock. With `takes_pin`, the pin may be in use. */
void recipe_vendor(struct change_list *list, const struct chip *chip, bool takes_pin);
/* Stops the DWT's packets, and lets the ITM drain. */
void recipe_quiet(struct change_list *list);
/* No formatter, and the trace clock over `divisor`. `tpiu` is not used if the chip has an SWO unit. */
void recipe_pin(struct change_list *list, const struct chip *chip, uint32_t tpiu, uint32_t divisor,
                enum swo_encoding encoding);
/* After that, so that an ETM can share the pin. */
void recipe_frames(struct change_list *list, uint32_t tpiu);
/* `width` is in bits: 1, 2 or 4. */
void recipe_parallel_port(struct change_list *list, uint32_t tpiu, unsigned width);
/* Of the stimulus ports in `port_mask`, those in `ports` are turned on and the rest off. */
/* A timestamp's tick is `prescaler` cycles: 1, 4, 16 or 64. With 0 there are none. */
void recipe_itm(struct change_list *list, uint32_t port_mask, uint32_t ports, uint32_t prescaler);
void recipe_ports(struct change_list *list, uint32_t port_mask, uint32_t ports);
/* A packet with the value at each write to `size` bytes at `address`: 1, 2 or 4. */
void recipe_comparator(struct change_list *list, enum architecture architecture, unsigned number,
                       uint32_t address, uint32_t size);
void recipe_exceptions(struct change_list *list, bool traces_exceptions);
/* Beside exception trace. `set` has a bit for each enum event_counter that is to be on. */
void recipe_event_counters(struct change_list *list, uint32_t set, bool traces_exceptions);
/* A period of 0 turns sampling off. */
void recipe_sampling(struct change_list *list, uint32_t period);
/* Stops all packets, whoever turned them on. The counter, the pin and the comparators stay as they are. */
void recipe_off(struct change_list *list);
/* Frees a comparator that is as recipe_comparator() left it. */
/* Only for Armv8-M. */
void recipe_instruction_match(struct change_list *list, unsigned number, uint32_t address);
void recipe_comparator_off(struct change_list *list, enum architecture architecture, unsigned number);

/* The bits of DWT_FUNCTION that say what a comparator does, and their value for tracing a word. */
uint32_t comparator_function_mask(enum architecture architecture);
uint32_t comparator_function(enum architecture architecture);
/* Whether that value of DWT_FUNCTION, whoever wrote it, sends the value of each write. */
bool comparator_traces_writes(enum architecture architecture, uint32_t function);
/* A size of 1, 2 or 4 as DWT_MASK and DATAVSIZE have it. */
uint32_t comparator_size_code(uint32_t size);
/* The period that a value of DWT_CTRL gives, or 0. */
uint32_t sample_period_of(uint32_t control);

#endif
