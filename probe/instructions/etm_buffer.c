#include "probe/instructions/etm_buffer.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/debug/trace_memory.h"
#include "probe/instructions/etm_unit.h"

#define PART_ETB 0x907
#define TMC_KIND(devid) ((devid) >> 6 & 3)
#define TMC_KIND_ETR 1 /* which writes to the firmware's RAM */

static struct memory_port port_of(const struct etm_buffer *buffer, const struct target *target)
{
    return buffer->port_flag ? target->journal.system_port : target->bus.port;
}

static uint32_t read_at(const struct etm_buffer *buffer, struct target *target, uint32_t address)
{
    return bus_read_on(&target->bus, port_of(buffer, target), address);
}

static void apply(const struct etm_buffer *buffer, struct target *target, struct change change)
{
    change.flags |= buffer->port_flag | ETM_CHANGE;
    journal_apply(&target->journal, &target->bus, &change, 1);
}

static void command(const struct etm_buffer *buffer, struct target *target, uint32_t offset, uint32_t value)
{
    bus_write_on(&target->bus, port_of(buffer, target), buffer->base + offset, value);
}

struct etm_buffer etm_buffer_find(struct target *target)
{
    const struct chip_trace_buffer *known = target->chip->trace_buffer;
    struct etm_buffer buffer = {.port_flag = known ? CHANGE_ON_SYSTEM_PORT : 0,
                                .funnel_ports = known ? 1U << known->etm_port : FUNNEL_PORTS};
    struct bus *bus = &target->bus;
    const struct memory_port core_port = bus->port;
    const uint32_t table = known ? known->rom_table : target->core.rom_table;
    if (known)
        journal_apply(&target->journal, bus, &known->clocks, 1);
    bus->port = port_of(&buffer, target);
    buffer.base = core_find_component(bus, table, DEVTYPE_TRACE_FIFO, &buffer.funnel);
    if (!buffer.base)
        buffer.base = core_find_component(bus, table, DEVTYPE_TRACE_BUFFER, &buffer.funnel);
    if (buffer.base) {
        buffer.is_tmc = core_part_at(bus, buffer.base) != PART_ETB;
        if (!buffer.is_tmc || TMC_KIND(bus_read(bus, buffer.base + COMPONENT_DEVID)) != TMC_KIND_ETR)
            buffer.words = bus_read(bus, buffer.base + TMC_RSZ);
    }
    bus->port = core_port;
    buffer.is_routed = known || !buffer.funnel;
    const bool is_usable = buffer.words >= 16 * FRAME_WORDS && buffer.words <= INSTRUCTION_PIECE_LIMIT / 4;
    return bus_clear_fault(bus) && is_usable ? buffer : (struct etm_buffer){0};
}

bool etm_buffer_is_in_use(const struct etm_buffer *buffer, struct target *target)
{
    return read_at(buffer, target, buffer->base + TMC_CTL) & CTL_CAPTURE ||
           read_at(buffer, target, buffer->base + COMPONENT_CLAIMCLR) ||
           (buffer->funnel && buffer->is_routed && read_at(buffer, target, buffer->funnel) & FUNNEL_PORTS);
}

void etm_buffer_start(struct etm_buffer *buffer, struct target *target, bool as_fifo)
{
    const uint32_t base = buffer->base;
    apply(buffer, target, (struct change){"ETB_LAR", CHANGE_UNLOCK, base, 0, 0, 0});
    if (read_at(buffer, target, base + TMC_CTL) & CTL_CAPTURE)
        command(buffer, target, TMC_CTL, 0);
    if (buffer->is_tmc) {
        apply(buffer, target,
              (struct change){"ETF_STS", CHANGE_AWAIT, base + TMC_STS, STS_READY, STS_READY, 0});
        apply(buffer, target,
              (struct change){"ETF_MODE", CHANGE_FIELD, base + TMC_MODE, 3,
                              as_fifo ? MODE_SOFTWARE_FIFO : MODE_CIRCULAR, CHANGE_CLAIM});
    } else {
        command(buffer, target, TMC_RWP, 0);
    }
    apply(buffer, target,
          (struct change){"ETB_FFCR", CHANGE_FIELD, base + TMC_FFCR, FFCR_CONTROLS,
                          FFCR_FRAMES | (as_fifo ? 0 : FFCR_STOP_ON_FLUSH), 0});
    apply(buffer, target,
          (struct change){"ETB_CTL", CHANGE_BITS, base + TMC_CTL, CTL_CAPTURE, CTL_CAPTURE, 0});
    if (buffer->funnel) {
        apply(buffer, target, (struct change){"CSTF_LAR", CHANGE_UNLOCK, buffer->funnel, 0, 0, 0});
        apply(buffer, target,
              (struct change){"CSTF_CTRL", CHANGE_BITS, buffer->funnel, buffer->funnel_ports,
                              buffer->funnel_ports, buffer->is_routed ? 0 : CHANGE_OPTIONAL});
    }
    buffer->id = 0;
}

uint32_t etm_buffer_freeze(struct etm_buffer *buffer, struct target *target)
{
    const uint32_t base = buffer->base, ready = buffer->is_tmc ? STS_READY : FFSR_STOPPED;
    command(buffer, target, TMC_FFCR, FFCR_FRAMES | FFCR_STOP_ON_FLUSH | FFCR_FLUSH);
    apply(buffer, target,
          (struct change){"ETB_STS", CHANGE_AWAIT, base + (buffer->is_tmc ? TMC_STS : TMC_FFSR), ready, ready,
                          0});
    const bool has_wrapped = read_at(buffer, target, base + TMC_STS) & STS_FULL;
    /* A TMC counts bytes, and an ETB words. */
    const uint32_t next = read_at(buffer, target, base + TMC_RWP) / (buffer->is_tmc ? 4 : 1) % buffer->words;
    if (!buffer->is_tmc) {
        command(buffer, target, TMC_CTL, 0);
        command(buffer, target, TMC_RRP, has_wrapped ? next : 0);
    }
    buffer->id = has_wrapped && buffer->is_routed ? ETM_BUS_ID : 0;
    return (has_wrapped ? buffer->words : next) / FRAME_WORDS * FRAME_WORDS;
}

uint32_t etm_buffer_level(const struct etm_buffer *buffer, struct target *target)
{
    const uint32_t level = read_at(buffer, target, buffer->base + TMC_CBUFLEVEL);
    if (level < FRAME_WORDS)
        command(buffer, target, TMC_FFCR, FFCR_FRAMES | FFCR_FLUSH);
    return MIN_OF(level, buffer->words) / FRAME_WORDS * FRAME_WORDS;
}

size_t etm_buffer_read(struct etm_buffer *buffer, struct target *target, uint32_t words, uint8_t *bytes)
{
    uint32_t frames[ETM_BUFFER_READ_LIMIT];
    struct bus *bus = &target->bus;
    struct memory_port port = port_of(buffer, target);
    size_t size = 0;
    port.fixed_address = true;
    if (!bus_fine(bus) ||
        !bus_record(bus, bus->adapter->memory->read(bus->adapter, port, buffer->base + TMC_RRD, frames, words,
                                                    &bus->error)))
        return SIZE_MAX;
    for (uint32_t i = 0; i < words; i += FRAME_WORDS) {
        if (frames[i] == RRD_EMPTY)
            return SIZE_MAX;
        size += trace_memory_unpack(frames + i, ETM_BUS_ID, &buffer->id, bytes + size);
    }
    return size;
}
