/* Makes a sample of a stack from the registers and the memory that were copied. */
#ifndef ITMTOP_SRC_KERNEL_SAMPLED_STACK_H
#define ITMTOP_SRC_KERNEL_SAMPLED_STACK_H

#include "probe/record/stack_sample.h"

extern const struct stack_info sampled_stack_info;

#endif
