/* Arrays that grow by one element at a time, with no capacity to keep. */
#ifndef ITMTOP_PROBE_BASE_GROWING_H
#define ITMTOP_PROBE_BASE_GROWING_H

#include <stdlib.h>

/* The room doubles whenever the count reaches a power of two. */
static inline void *with_room_for_one_more(void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return array;
    array = reallocarray(array, count ? 2 * count : 1, size);
    if (!array)
        abort(); /* out of memory */
    return array;
}

/* NOLINTBEGIN(bugprone-sizeof-expression): the elements may be pointers */
#define APPEND(array, count, ...)                                                                            \
    ((array) = with_room_for_one_more(array, count, sizeof *(array)), (array)[count] = (__VA_ARGS__),        \
     (count)++)
/* NOLINTEND(bugprone-sizeof-expression) */

#endif
