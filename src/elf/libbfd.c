#include "src/elf/libbfd.h"

#include "probe/base/memory.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *complaint;

void libbfd_lock(void)
{
    pthread_mutex_lock(&lock);
}

void libbfd_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void keep_complaint(const char *format, va_list arguments)
{
    (void)arguments;
    complaint = format;
}

const char *libbfd_complaint(void)
{
    return complaint;
}

static void *open_input(bfd *file, void *input)
{
    (void)file;
    return input;
}

static file_ptr read_input(bfd *file, void *stream, void *to, file_ptr count, file_ptr offset)
{
    (void)file;
    struct libbfd_input *input = stream;
    if (count < 0 || offset < 0 || (uint64_t)offset >= input->content.size)
        return 0;
    const size_t size = (size_t)MIN_OF((uint64_t)count, input->content.size - (uint64_t)offset);
    memcpy(to, input->content.bytes + offset, size);
    input->last_read = (size_t)offset;
    return (file_ptr)size;
}

static int stat_input(bfd *file, void *stream, struct stat *status)
{
    (void)file;
    const struct libbfd_input *input = stream;
    *status = (struct stat){.st_mode = S_IFREG, .st_size = (off_t)input->content.size};
    return 0;
}

bfd *libbfd_open(struct libbfd_input *input, const char *target)
{
    bfd_init();
    bfd_set_error_handler(keep_complaint);
    complaint = "";
    bfd *file = bfd_openr_iovec("firmware", target, open_input, input, read_input, NULL, stat_input);
    if (!file)
        return NULL;
    file->flags |= BFD_DECOMPRESS;
    /* Not bfd_check_format(), which prints, and goes on to try every other target and linker plug-in. */
    file->format = bfd_object;
    if (BFD_SEND_FMT(file, _bfd_check_format, (file)))
        return file;
    file->format = bfd_unknown;
    bfd_close(file);
    return NULL;
}
