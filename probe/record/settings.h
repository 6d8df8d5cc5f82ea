/* What the decoder must know that the trace does not say. The numbers of keys and values never change. */
#ifndef ITMTOP_PROBE_RECORD_SETTINGS_H
#define ITMTOP_PROBE_RECORD_SETTINGS_H

#include "probe/record/record.h"

#include <stdint.h>

enum setting {
    SETTING_CLOCK_HZ = 0,
    SETTING_BAUD = 1,
    SETTING_FRAMING = 2,        /* enum framing */
    SETTING_STREAM = 3,         /* the ITM's id in TPIU or OFLOW frames */
    SETTING_TIMESTAMP_BIAS = 4, /* 1 unless set */
    SETTING_PRESCALER = 5,      /* cycles in a timestamp tick; 1 unless set */
    SETTING_SAMPLE_PERIOD = 6,  /* cycles between PC samples */
    SETTING_TASK_SOURCE = 7,    /* enum task_source */
    SETTING_TASK_INDEX = 8,     /* the comparator or the stimulus port */
    SETTING_TIMING = 9,         /* enum source_timing */
    SETTING_MODE = 10,          /* bits of enum mode; once set, they stay */
    SETTING_NULL_TASK = 11,     /* enum null_task */
    SETTING_PORTS = 12,         /* the stimulus ports that itmtop has turned on; absent if it cannot */
    SETTING_CALL_PORT = 13,     /* of the records of firmware/itmtop.h */
    SETTING_SPAN_PORT = 14,
    SETTING_COUNTERS = 15,          /* a bit for each enum event_counter that is surely on */
    SETTING_CORE = 16,              /* which of several cores the trace is known to be of */
    SETTING_WANTED_CORE = 17,       /* without SETTING_CORE, how many ITM streams to pass over */
    SETTING_MEASURED_CLOCK_HZ = 18, /* unless 0, a measured clock that contradicts and outranks --clock */
    SETTING_CYCCNT_IS_WRITTEN = 19, /* 1 once the firmware wrote CYCCNT, which shifts PC samples */
    SETTING_IS_MANCHESTER = 20,     /* 1 if the SWO pin's encoding is Manchester */
    SETTING_ROUGH_CLOCK_HZ = 21,    /* unless 0, a clock that is known only to ROUGH_CLOCK_ERROR */
    SETTING_MISCLOCKED_NS = 22,     /* all host time so far in which the clock may have changed unnoticed */
    SETTING_HIDES_OVERRUNS = 23,    /* 1 if the probe may lose trace with no sign */
    SETTING_BAUD_IS_GUESSED = 24,   /* 1 if clean trace does not prove the baud rate */
    SETTING_TURN = 25,              /* enum turn */
    SETTING_IS_COUNTING = 26,       /* 1 in a turn that was chosen because it loses no entry */
    SETTING_CLOCK_IS_STEADY = 27,   /* 1 if the core's clock is known to run in sleep */
    SETTING_TICK_CYCLES = 28,       /* SysTick's period, for turns in which the trace cannot show it */
    SETTING_BUFFER_BYTES = 32, /* the size of the chip's trace buffer while trace is read from it, else 0 */
    SETTING_BUFFER_READ_RATE = 33, /* bytes a second at which that can be read */
    SETTING_LAG_NS = 34,           /* the longest so far that trace may have waited there */
    SETTING_MONITOR = 36,          /* enum monitor_use */
    SETTING_SAMPLER = 37,          /* the exception that the monitor has borrowed to sample stacks, or 0 */
    SETTING_TIMING_START = 40,     /* enum timing_start */
    SETTING_MATCH_SKEW = 41,       /* cycles by which the delay of an instruction's match was seen to vary */
    SETTING_COUNT
};

#define FASTEST_CLOCK_HZ UINT64_C(10000000000)
#define MEASURED_CLOCK_UNKNOWN 1 /* the chip contradicts --clock, but gives no other */
#define ROUGH_CLOCK_ERROR 0.045  /* as a share of a time; a UART bears a baud rate that is 4% off */
#define DEFAULT_CALL_PORT 30
#define DEFAULT_SPAN_PORT 28

/* How bits travel on the SWO pin. A baud rate always counts bits of data, whatever the encoding. */
enum swo_encoding {
    SWO_NRZ,
    SWO_MANCHESTER,
};

static inline const char *encoding_name(enum swo_encoding encoding)
{
    return encoding == SWO_MANCHESTER ? "Manchester" : "NRZ";
}

/* As --encoding and JSON spell it. */
static inline const char *encoding_word(enum swo_encoding encoding)
{
    return encoding == SWO_MANCHESTER ? "manchester" : "nrz";
}

/* What TPIU_ACPR + 1 divides into the baud rate: a Manchester bit takes two periods. */
static inline uint32_t encoding_bit_clock(enum swo_encoding encoding, uint32_t trace_clock)
{
    return encoding == SWO_MANCHESTER ? trace_clock / 2 : trace_clock;
}

enum framing {
    FRAMING_AUTO = 0,
    FRAMING_ITM = 1,
    FRAMING_TPIU = 2,
    FRAMING_OFLOW = 3,
};

/* What the link carries, where it has no room for everything. */
enum turn {
    TURN_TIMED = 0,   /* exception packets with timestamps, and whatever else fits */
    TURN_COUNTED = 1, /* exception packets alone */
    TURN_SAMPLED = 2, /* PC samples and tasks with timestamps, and no exception packets */
    TURN_COUNT
};

enum task_source {
    TASKS_NONE = 0,
    TASKS_COMPARATOR = 1,
    TASKS_PORT = 2,
};

/* What a kernel means by writing 0 to its current-task pointer, and when another value takes effect. */
enum null_task {
    NULL_TASK_IS_A_TASK = 0,
    NULL_TASK_MEANS_NOTHING = 1,
    NULL_TASK_IDLES_IN_PENDSV = 2,
    NULL_TASK_SWITCHES_IN_PENDSV = 3, /* nothing; and a handler may name several tasks before one runs */
};

/* What a source's RECORD_HOST_TIME is worth. */
enum source_timing {
    TIMING_NONE = 0,  /* a file: there is none */
    TIMING_LOOSE = 1, /* a pipe or a growing file: it closes windows, but bytes may be of any age */
    TIMING_LIVE = 2,  /* a probe, port or socket: bytes arrive as the target sends them */
};

enum monitor_use {
    MONITOR_ASLEEP = 0,
    MONITOR_ON_TRIAL = 1, /* at the start: if it wakes now, what came before is not counted */
    MONITOR_AWAKE = 2,    /* sweeps come, and no exception trace */
};

/* Whether the figures wait for the functions of --time-function. */
enum timing_start {
    TIMING_START_NONE = 0,
    TIMING_START_AWAITED = 1,
    TIMING_START_HERE = 2, /* if it was awaited, what came before is not counted */
};

enum mode {
    MODE_REPLAYED = 1 << 0,  /* a recording begins here, and host time with it */
    MODE_SIMULATED = 1 << 1, /* the trace is of no real chip */
    MODE_RECORDING = 1 << 2, /* only in snapshots: a recording is being written */
    MODE_SAVED = 1 << 3,     /* likewise: this one comes from a file, as it was saved */
};

/* The DWT's event counters, by their bits in an event counter packet. */
enum event_counter {
    COUNTER_CPI = 0,
    COUNTER_EXCEPTION = 1,
    COUNTER_SLEEP = 2,
    COUNTER_LSU = 3,
    COUNTER_FOLD = 4,
    EVENT_COUNTER_COUNT
};

#define ALL_EVENT_COUNTERS ((1U << EVENT_COUNTER_COUNT) - 1)
#define COUNTS_IN_A_WRAP 256

struct settings {
    uint64_t present; /* a bit for each key */
    uint64_t value[SETTING_COUNT];
};

#define SETTING_SIZE ((size_t)12)
#define SETTINGS_MAX_SIZE (SETTING_COUNT * SETTING_SIZE)

/* As --framing and the reports spell it. */
const char *framing_name(enum framing framing);
/* As JSON and CSV spell it. */
const char *event_counter_name(enum event_counter counter);

void settings_set(struct settings *settings, enum setting key, uint64_t value);
bool settings_has(const struct settings *settings, enum setting key);
uint64_t settings_get(const struct settings *settings, enum setting key, uint64_t fallback);
/* Whatever `changes` has replaces what `settings` has. */
void settings_merge(struct settings *settings, const struct settings *changes);

/* On the wire: for each setting, its key in 4 bytes and its value in 8, little-endian. */
size_t settings_encode(uint8_t payload[SETTINGS_MAX_SIZE], const struct settings *settings);
/* A clock that no core has counts as unknown. */
struct settings settings_decode(const struct record *record);

static inline bool settings_clock_is_rough(const struct settings *settings)
{
    const uint64_t rough_hz = settings_get(settings, SETTING_ROUGH_CLOCK_HZ, 0);
    return rough_hz && rough_hz == settings_get(settings, SETTING_CLOCK_HZ, 0);
}

#endif
