/* To be preloaded: a large calloc() fails once there is a file called no-memory, and deletes it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGE = 1024 /* bytes; the C library and libusb ask for less */
};

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those of the C library are reserved
void *calloc(size_t count, size_t size)
{
    /* Through a pointer, or the compiler would make a call of calloc() out of malloc() and memset(). */
    void *(*volatile allocate)(size_t) = malloc;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || (bytes >= LARGE && unlink("no-memory") == 0))
        return NULL;
    void *memory = allocate(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}
