#include "src/trace/page.h"

#include "probe/base/memory.h"

enum {
    WRITES_TO_SETTLE = 16,
    FREQUENT_CHANGES = 3,
};

/* What comes after a page packet. */
struct sequel {
    bool complete; /* more bytes would change nothing */
    bool has_next, writes_next, damaged, returns, only_text;
    unsigned changes; /* of page, too far apart to come from one torn packet */
};

static bool is_text(struct packet packet)
{
    for (uint32_t rest = packet.value; rest; rest >>= 8) {
        const uint8_t byte = (uint8_t)rest;
        if (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t' && byte != '\033')
            return false;
    }
    return packet.kind == PACKET_STIMULUS;
}

static struct sequel read_sequel(const uint8_t *bytes, size_t size, uint8_t from_page)
{
    struct sequel sequel = {.complete = size >= ALIGN_LOOK_AHEAD, .only_text = true};
    struct packet last = packet_parse(bytes, size);
    uint32_t page = last.value;
    size = MIN_OF(size, ALIGN_LOOK_AHEAD);
    for (size_t at = 1, last_change = 0; at < size; at += last.length) {
        const struct packet packet = packet_parse(bytes + at, size - at);
        if (!packet.length)
            break;
        if (!sequel.has_next && packet.kind != PACKET_TIMESTAMP) {
            sequel.has_next = true;
            sequel.writes_next = packet.kind == PACKET_STIMULUS;
        }
        sequel.damaged = packet.kind == PACKET_INVALID && at < ALIGN_MISREAD_BYTES;
        sequel.returns |= last.kind == PACKET_PAGE && page == from_page && packet.kind == PACKET_STIMULUS;
        if (packet.kind == PACKET_PAGE) {
            if (packet.value != page && at - last_change > PACKET_MAX_LENGTH) {
                sequel.changes++;
                last_change = at;
            }
            page = packet.value;
        } else if (packet.kind != PACKET_INVALID && packet.kind != PACKET_SYNC) {
            sequel.only_text &= is_text(packet);
        }
        const bool proved = sequel.changes >= FREQUENT_CHANGES || (sequel.returns && sequel.writes_next);
        if (packet.kind == PACKET_INVALID || (proved && at >= ALIGN_MISREAD_BYTES)) {
            sequel.complete = true;
            break;
        }
        last = packet;
    }
    return sequel;
}

static void turn_to(struct paging *paging, uint8_t page, bool is_provisional)
{
    paging->writes = page == paging->page ? paging->writes : 0;
    paging->page = paging->claimed = page;
    paging->is_provisional = is_provisional;
}

enum validity paging_take_page(struct paging *paging, const uint8_t *bytes, size_t size,
                               enum page_place place, enum align_urgency urgency)
{
    const uint8_t page = (uint8_t)packet_parse(bytes, size).value;
    if (place == PAGE_AFTER_SYNC)
        paging->settled = page;
    if (page == paging->settled && page != paging->claimed)
        paging->revisited |= (uint8_t)(1U << paging->claimed | 1U << page);
    if (page == paging->settled || paging->frequent) {
        turn_to(paging, page, false);
        return VALIDITY_GENUINE;
    }
    const struct sequel sequel = read_sequel(bytes, size, paging->page);
    if (!sequel.complete && (urgency == ALIGN_WAIT || !sequel.has_next))
        return VALIDITY_UNDECIDED;
    paging->frequent = sequel.changes >= FREQUENT_CHANGES && !sequel.damaged;
    const bool is_no_payload = sequel.only_text && bytes[0] < ' ';
    const bool proved = paging->frequent || sequel.returns || is_no_payload || paging->revisited >> page & 1;
    /* The ITM sends a page packet for the sake of a write. */
    if (sequel.damaged || !(sequel.writes_next || paging->frequent) ||
        (place == PAGE_AFTER_SEARCH && !proved))
        return VALIDITY_STRAY;
    if (sequel.returns)
        paging->revisited |= (uint8_t)(1U << paging->page | 1U << page);
    turn_to(paging, page, !proved);
    return VALIDITY_GENUINE;
}

static void withdraw(struct paging *paging)
{
    paging->page = paging->settled;
    paging->is_provisional = false;
}

bool paging_take_write(struct paging *paging, unsigned port)
{
    /* Port 0 is in use by convention, so a page must name it at once to mean its own first port. */
    const bool is_late_console = !port && paging->writes && !(paging->ports[paging->page] & 1);
    const bool stray =
        paging->is_provisional && (paging->ports[paging->settled] >> port & 1 || is_late_console);
    if (stray)
        withdraw(paging);
    paging->ports[paging->page] |= 1U << port;
    if (paging->writes < WRITES_TO_SETTLE && ++paging->writes == WRITES_TO_SETTLE) {
        paging->settled = paging->page;
        paging->is_provisional = false;
    }
    return !stray;
}

void paging_take_sync(struct paging *paging)
{
    paging->revisited |= (uint8_t)(1U << paging->claimed); /* the ITM will name a real page again */
    paging->settled = 0;
    turn_to(paging, 0, false);
}

void paging_take_damage(struct paging *paging)
{
    turn_to(paging, paging->settled, false);
    paging->frequent = false;
    paging->revisited = 0;
}

void paging_take_gap(struct paging *paging)
{
    if (paging->is_provisional)
        withdraw(paging);
    paging->claimed = paging->page;
}
