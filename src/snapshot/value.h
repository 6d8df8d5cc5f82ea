/* The number that a watched variable's bits stand for. */
#ifndef ITMTOP_SRC_SNAPSHOT_VALUE_H
#define ITMTOP_SRC_SNAPSHOT_VALUE_H

#include "src/snapshot/measurements.h"

/* A float's may be NaN or infinite. */
double value_number(struct value_form form, uint32_t bits);

#endif
