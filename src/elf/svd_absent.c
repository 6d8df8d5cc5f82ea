/* Stands in for svd.c in a build without expat. */
#include "src/elf/svd.h"

#include <stddef.h>

struct svd *svd_open(const char *path, struct error *error)
{
    error_set(error, "cannot read %s: this build has no SVD reader. Install libexpat1-dev and build again.",
              path);
    return NULL;
}

void svd_close(struct svd *svd)
{
    (void)svd;
}

const char *svd_interrupt_name(const struct svd *svd, uint16_t exception)
{
    (void)svd;
    (void)exception;
    return NULL;
}
