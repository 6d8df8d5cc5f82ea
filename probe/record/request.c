#include "probe/record/request.h"

bool request_put(struct request_queue *queue, const struct request *request)
{
    const unsigned put = atomic_load_explicit(&queue->put, memory_order_relaxed);
    if (put - atomic_load_explicit(&queue->taken, memory_order_acquire) == REQUEST_QUEUE_SIZE)
        return false;
    queue->slots[put % REQUEST_QUEUE_SIZE] = *request;
    atomic_store_explicit(&queue->put, put + 1, memory_order_release);
    return true;
}

bool request_take(struct request_queue *queue, struct request *request)
{
    const unsigned taken = atomic_load_explicit(&queue->taken, memory_order_relaxed);
    if (taken == atomic_load_explicit(&queue->put, memory_order_acquire))
        return false;
    *request = queue->slots[taken % REQUEST_QUEUE_SIZE];
    atomic_store_explicit(&queue->taken, taken + 1, memory_order_release);
    return true;
}
