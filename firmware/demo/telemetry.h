#ifndef DEMO_TELEMETRY_H
#define DEMO_TELEMETRY_H

#include <stdint.h>

void telemetry_task(void);
uint32_t telemetry_frames(void);

#endif
