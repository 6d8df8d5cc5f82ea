#ifndef DEMO_BROKEN_H
#define DEMO_BROKEN_H

/* Before kernel_start. */
void broken_init(void);

#endif
