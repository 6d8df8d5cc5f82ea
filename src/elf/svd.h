/* The names that a chip's vendor gives its interrupts, from a CMSIS-SVD file. Any thread may query it. */
#ifndef ITMTOP_SRC_ELF_SVD_H
#define ITMTOP_SRC_ELF_SVD_H

#include "probe/base/error.h"

#include <stdint.h>

#define SVD_LIMIT_MIB 128

struct svd;

/* One with no names. */
struct svd *svd_new(void);
struct svd *svd_open(const char *path, struct error *error);
/* Unless the exception has one. No other thread may ask for that name meanwhile. */
void svd_add_name(struct svd *svd, uint16_t exception, const char *name);
/* `svd` may be NULL, here and below. */
void svd_close(struct svd *svd);
bool svd_has_names(const struct svd *svd);
/* Raw text, or NULL. Where several peripherals share an interrupt under different names, "TIM1_UP/TIM10". */
const char *svd_interrupt_name(const struct svd *svd, uint16_t exception);

#endif
