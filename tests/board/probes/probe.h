/* What all virtual probes have in common, and the table row that describes each kind. */
#ifndef ITMTOP_TESTS_BOARD_PROBES_PROBE_H
#define ITMTOP_TESTS_BOARD_PROBES_PROBE_H

#include "tests/board/board.h"

#define MAX_PROBES 2
#define MAX_INTERFACES 6
#define MAX_ENDPOINTS 3
#define MAX_USB_PACKET 512
#define MAX_REPLY 6144
#define MAX_REPLIES 8
#define MAX_SWO_BUFFER 262144
#define MAX_SERIAL 64
#define MAX_VIOLATIONS 32

#define ENDPOINT_IN 0x80
#define CLASS_HID 0x03
#define NAK (-1)
#define SWD_PACKET_CLOCKS 46

struct probe;
struct rig;

struct protocol {
    size_t state_size; /* zeroed at power-on */
    /* One transfer to the command endpoint. */
    void (*receive)(struct probe *probe, const uint8_t *data, size_t size);
    /* How many bytes of the SWO buffer the trace endpoint sends in its next packet, or NAK. */
    int (*trace_packet)(struct probe *probe);
    /* The client has let go, perhaps in mid-command. May be NULL. */
    void (*abandoned)(struct probe *probe);
};

/* Capture that is no part of the debug protocol. Any of its functions may be NULL. */
struct tracer {
    size_t state_size; /* zeroed at power-on */
    void (*power_on)(struct probe *probe);
    void (*power_off)(struct probe *probe);
    /* Between any two requests, and at least once a millisecond. */
    void (*tick)(struct probe *probe, bool patient);
    /* A vendor's request to an interface: the setup packet, then the data. False stalls it. */
    bool (*control)(struct probe *probe, const uint8_t *setup, size_t size);
    /* The trace endpoint's next packet: its size, or NAK. */
    int (*packet)(struct probe *probe, uint8_t *packet);
};

struct usb_interface {
    const char *name;
    uint8_t class_code, subclass, protocol;
    uint8_t endpoints[MAX_ENDPOINTS];
    const char *driver; /* the kernel's, if one binds */
};

struct probe_kind {
    const char *name;
    const struct protocol *protocol;
    const struct tracer *tracer; /* NULL if the protocol captures */
    const char *manufacturer, *product, *serial;
    struct usb_interface interfaces[MAX_INTERFACES];
    uint16_t vendor_id, product_id;
    bool binary_serial; /* each pair of hex digits is one UTF-16 unit */
    bool high_speed;
    bool has_manchester, lacks_nrz, blocks_read_ahead; /* of CMSIS-DAP */
    bool is_debug_probe;     /* Raspberry Pi's, whose old firmware claims more than it can do */
    uint8_t debug_interface; /* its number; 0 for HID */
    uint8_t command_endpoint, reply_endpoint, trace_endpoint;
    uint8_t hardware_version, firmware_version;
    uint32_t uart_hz, least_divisor; /* the SWO rates are uart_hz / n */
    size_t swo_buffer_size;          /* 0 for no SWO */
};

enum misbehaviour {
    BEHAVE,
    MISBEHAVE_SHORT,
    MISBEHAVE_ABSURD,
    MISBEHAVE_SILENT,
};

struct reply {
    uint8_t bytes[MAX_REPLY];
    size_t size, sent;
};

struct swo_buffer {
    uint8_t bytes[MAX_SWO_BUFFER];
    size_t capacity, first, count;
    size_t promised; /* the client has been told of so many, and has yet to read them */
    bool capturing, overrun, misframed;
    bool wraps;                    /* when full it starts over, as one that DMA fills may */
    bool manchester, self_clocked; /* for the next swo_start(); see struct swo_receiver */
    unsigned width;                /* likewise */
    bool elastic;                  /* for now it takes more than its capacity */
    uint32_t baud;
    uint64_t delivered, lost;
    size_t doomed; /* so many of the next bytes are lost, whatever room there is */
};

/* The board's one SWO pin, which goes to the probe that last began to capture. */
struct wiring {
    struct board *board;
    struct probe *listener;
    /* Runs the board for that long. Returns the time on the rig's clock, in ns. */
    uint64_t (*pass_time)(struct rig *rig, uint64_t nanoseconds);
    struct rig *rig;
};

struct probe {
    const struct probe_kind *kind;
    struct wiring *wiring;
    struct board *board;
    char serial[MAX_SERIAL + 1];
    void *state; /* the protocol's */
    void *tracer_state;
    bool tty_in_use;
    uint32_t swd_hz;
    uint64_t busy_until_ns; /* on the rig's clock: the end of a delay that it was told to make */
    bool read_is_posted;    /* the data of the last AP read has yet to be clocked in */

    struct reply replies[MAX_REPLIES];
    size_t first_reply, reply_count;
    struct swo_buffer swo;

    unsigned port;    /* on the hub, from 1 */
    unsigned address; /* 0 while unplugged */
    bool driver_detached[MAX_INTERFACES];

    bool forbidden, busy, old_firmware, sees_reset, slow;
    bool is_timed; /* USB and SWD take as long as real ones; see timing.c */
    bool stalled;  /* its trace endpoint, until the client clears that */
    enum misbehaviour misbehaviour;
    unsigned garbles;                     /* a bit flips in the last of so many SWD reads */
    char violations[MAX_VIOLATIONS][128]; /* the first ones */
    size_t violation_count;
};

extern const struct protocol stlink_protocol, cmsis_dap_protocol;
extern const struct protocol jlink_protocol;

extern const struct tracer blackmagic_tracer, orbtrace_tracer, uart_tracer;

/* NULL if there is none, after listing the kinds on standard error. */
const struct probe_kind *probe_kind_named(const char *name);

struct probe *probe_new(const struct probe_kind *kind, struct wiring *wiring, unsigned port);
void probe_free(struct probe *probe);
void probe_gain_power(struct probe *probe);
void probe_tick(struct probe *probe, bool patient);
void probe_lose_power(struct probe *probe);
/* Notes something that a real probe would choke on, or that would harm the target. */
void probe_violation(struct probe *probe, const char *format, ...) __attribute__((format(printf, 2, 3)));

size_t probe_interface_count(const struct probe *probe);
size_t probe_usb_packet_size(const struct probe *probe);
void probe_reply(struct probe *probe, const uint8_t *bytes, size_t size);
/* The next packet from an IN endpoint: its size, or NAK. */
int probe_next_packet(struct probe *probe, unsigned endpoint, uint8_t *packet);

/* The rate nearest to `baud` that the UART can do. */
uint32_t swo_nearest_baud(const struct probe *probe, uint32_t baud);
void swo_start(struct probe *probe, uint32_t baud, size_t capacity);
void swo_stop(struct probe *probe);
void swo_take(struct probe *probe, uint8_t *bytes, size_t count);
/* Loses what the buffer holds, but for what is promised, and a little more in case it was empty. */
void swo_lose(struct probe *probe);

/* A transfer that is tried again after a WAIT. An AP read returns its own data, not the one before. */
enum swd_ack swd_access(struct probe *probe, bool ap, bool read, unsigned address, uint32_t *value,
                        unsigned retries);
/* Waits for a posted write, to learn how it ended. */
enum swd_ack swd_flush(struct probe *probe, unsigned retries);

#endif
