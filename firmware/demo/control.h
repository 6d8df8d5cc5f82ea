#ifndef DEMO_CONTROL_H
#define DEMO_CONTROL_H

void control_init(void);
void control_task(void);

#endif
