/*
 * The stimulus port page. After a lost byte, one payload byte in 32 reads as a page packet, and most cores
 * never send another to correct it. So a page packet counts only if the packets around it agree.
 */
#ifndef ITMTOP_SRC_TRACE_PAGE_H
#define ITMTOP_SRC_TRACE_PAGE_H

#include "src/trace/align.h"

#define PAGE_COUNT 8
#define PORTS_PER_PAGE 32

/* All zeros is the state at the start. */
struct paging {
    uint8_t page;
    uint8_t claimed;            /* by the last page packet; `page` differs once that is withdrawn */
    uint8_t settled;            /* the last page that a sync or many writes proved */
    uint8_t revisited;          /* a bit for each page that the trace was seen to come back from */
    bool is_provisional;        /* a write to a port of the settled page would withdraw `page` */
    bool frequent;              /* pages change all the time, so a wrong one would not last */
    unsigned writes;            /* since the page changed */
    uint32_t ports[PAGE_COUNT]; /* a bit for each that has been written */
};

enum page_place {
    PAGE_AMONG_PACKETS,
    PAGE_AFTER_SYNC,
    PAGE_AFTER_SEARCH, /* where the byte may be the end of a torn packet */
};

/* `bytes` start with a page packet. Only a genuine one changes the page. */
enum validity paging_take_page(struct paging *paging, const uint8_t *bytes, size_t size,
                               enum page_place place, enum align_urgency urgency);
/* `port` is as in the header. False if this write shows that the last page packet was damage. */
bool paging_take_write(struct paging *paging, unsigned port);
void paging_take_sync(struct paging *paging);
/* The last few packets were misread. */
void paging_take_damage(struct paging *paging);
void paging_take_gap(struct paging *paging);

#endif
