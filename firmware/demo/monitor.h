#ifndef DEMO_MONITOR_H
#define DEMO_MONITOR_H

void monitor_task(void);

#endif
