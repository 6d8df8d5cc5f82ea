#include "probe/base/memory.h"
#include "src/symbols/line_reader.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct location *deepest_in(struct image_store *store, uint16_t build, uint32_t base,
                                         const char *name)
{
    const struct function *function = fixture_function(image_store_firmware(store, build), base, name);
    const struct location *deepest = image_store_locate(store, build, function->address, LOOKUP_WAIT);
    for (uint32_t into = 0; into < function->size; into += 2) {
        const struct location *location =
            image_store_locate(store, build, function->address + into, LOOKUP_WAIT);
        if (location->depth > deepest->depth)
            deepest = location;
    }
    return deepest;
}

static void assert_frame(const struct frame *frame, const char *function, const char *source,
                         const char *mark)
{
    assert_string_equal(frame->function, function);
    assert_string_equal(strrchr(frame->file, '/') + 1, source);
    assert_int_equal(frame->line, fixture_marked_line(source, mark));
}

static void assert_filter_chain(struct image_store *store, uint16_t build, uint32_t base)
{
    const struct location *location = deepest_in(store, build, base, "fir_filter");
    assert_int_equal(location->depth, 3);
    assert_frame(&location->frames[0], "scale", "simple.c", "scale");
    assert_frame(&location->frames[1], "weigh", "simple.c", "weigh");
    assert_frame(&location->frames[2], "fir_filter", "simple.c", "fir_filter");
}

static void inlined_frames_come_innermost_first(void **state)
{
    (void)state;
    static const struct {
        const char *fixture;
        uint32_t base;
    } cases[] = {{"simple.elf", FIXTURE_FLASH},
                 {"compressed.elf", FIXTURE_FLASH},
                 {"big-endian.elf", FIXTURE_FLASH},
                 {"at-zero.elf", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct image_store *store = fixture_store(cases[i].fixture);
        assert_filter_chain(store, 0, cases[i].base);
        const struct location *in_ram = image_store_locate(store, 0, FIXTURE_RAM, LOOKUP_WAIT);
        assert_int_equal(in_ram->depth, 1);
        assert_frame(in_ram->frames, "flash_write", "simple.c", "flash_write");
        image_store_close(store);
    }
}

static void frames_are_demangled_and_interned(void **state)
{
    (void)state;
    struct image_store *store = fixture_store("mixed.elf");
    const struct location *step = deepest_in(store, 0, FIXTURE_FLASH, "dsp::Filter<int>::step(int)");
    assert_int_equal(step->depth, 2);
    assert_frame(&step->frames[0], "dsp::Filter<int>::fetch()", "mangled.cpp", "fetch");
    assert_frame(&step->frames[1], "dsp::Filter<int>::step(int)", "mangled.cpp", "step");
    assert_string_equal(image_store_locate(store, 0, FIXTURE_ASSEMBLY + 0x18, LOOKUP_WAIT)->frames->function,
                        "outer");

    image_store_add(store, 1, fixture_open("simple.elf"));
    const struct frame *first = deepest_in(store, 0, FIXTURE_FLASH, "fir_filter")->frames;
    const struct frame *second = deepest_in(store, 1, FIXTURE_FLASH, "ADC_IRQHandler")->frames;
    assert_ptr_equal(first->function, second->function);
    assert_ptr_equal(first->file, second->file);
    image_store_close(store);
}

static void builds_and_files_keep_apart(void **state)
{
    (void)state;
    const struct path bare = fixture_path("no-lines.elf"), full = fixture_path("simple.elf");
    struct image_store *store = fixture_store("stripped.elf");
    assert_int_equal(image_store_locate(store, 0, FIXTURE_RAM, LOOKUP_NO_WAIT)->depth, 0);
    assert_null(image_store_firmware(store, UINT16_MAX));
    assert_int_equal(image_store_locate(store, UINT16_MAX, FIXTURE_RAM + 0x8000, LOOKUP_NO_WAIT)->depth, 0);

    struct error error;
    const struct firmware_file files[] = {{bare.text, 0}, {full.text, 0x8000}};
    struct firmware *firmware = firmware_open(files, COUNT_OF(files), &error);
    image_store_add(store, UINT16_MAX, firmware);
    image_store_add(store, UINT16_MAX, fixture_open("simple.elf"));
    assert_ptr_equal(image_store_firmware(store, UINT16_MAX), firmware);
    assert_filter_chain(store, UINT16_MAX, FIXTURE_FLASH + 0x8000);
    assert_int_equal(image_store_locate(store, UINT16_MAX, FIXTURE_RAM + 0x8000, LOOKUP_WAIT)->depth, 1);
    assert_int_equal(image_store_locate(store, UINT16_MAX, FIXTURE_RAM, LOOKUP_WAIT)->depth, 0);
    assert_int_equal(image_store_locate(store, UINT16_MAX, 0x40000000, LOOKUP_WAIT)->depth, 0);
    image_store_close(store);
}

static int wait_readable(const struct image_store *store, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = image_store_fd(store), .events = POLLIN}, 1, timeout_ms);
}

static void the_descriptor_announces_results(void **state)
{
    (void)state;
    struct image_store *store = fixture_store("simple.elf");
    assert_int_equal(wait_readable(store, 0), 0);
    assert_null(image_store_locate(store, 0, FIXTURE_RAM, LOOKUP_NO_WAIT));
    assert_int_equal(wait_readable(store, -1), 1);
    image_store_acknowledge(store);
    const struct location *location = image_store_locate(store, 0, FIXTURE_RAM, LOOKUP_NO_WAIT);
    assert_non_null(location);
    assert_int_equal(location->depth, 1);
    assert_ptr_equal(image_store_locate(store, 0, FIXTURE_RAM, LOOKUP_WAIT), location);
    assert_int_equal(wait_readable(store, 0), 0);

    /* Closing with a backlog must neither hang nor leak. */
    for (uint16_t build = 1; build <= 50; build++)
        image_store_add(store, build, fixture_open("simple.elf"));
    for (uint16_t build = 1; build <= 50; build++)
        for (uint32_t into = 0; into < 400; into += 2)
            assert_null(image_store_locate(store, build, FIXTURE_FLASH + into, LOOKUP_NO_WAIT));
    /* An address outside the code is answered at once, and so is not kept. */
    assert_int_equal(image_store_locate(store, 0, FIXTURE_FLASH + 20000, LOOKUP_NO_WAIT)->depth, 0);
    image_store_close(store);
}

#define ADDRESS_COUNT 2048

struct client {
    struct image_store *store;
    struct firmware *firmware;
    uint16_t build;
    pthread_t thread;
    const struct location *locations[ADDRESS_COUNT];
    const struct function *functions[ADDRESS_COUNT];
};

static void *run_client(void *argument)
{
    struct client *client = argument;
    struct image_store *store = client->store;
    image_store_add(store, client->build, client->firmware);
    uint64_t seed = client->build;
    for (uint32_t i = 0; i < ADDRESS_COUNT; i++) {
        const uint16_t any_image = (uint16_t)random_between(&seed, 0, 3);
        image_store_locate(store, any_image, FIXTURE_FLASH + 2 * random_between(&seed, 0, ADDRESS_COUNT),
                           LOOKUP_NO_WAIT);
        client->functions[i] = firmware_function_at(image_store_firmware(store, 0), FIXTURE_FLASH + 2 * i);
        client->locations[i] = image_store_locate(store, 0, FIXTURE_FLASH + 2 * i, LOOKUP_WAIT);
    }
    return NULL;
}

static void threads_get_the_same_answers(void **state)
{
    (void)state;
    struct image_store *store = fixture_store("mixed.elf"), *alone = fixture_store("mixed.elf");
    struct client clients[3];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = (struct client){
            .store = store, .firmware = fixture_open("simple.elf"), .build = (uint16_t)(i + 1)};
        assert_int_equal(pthread_create(&clients[i].thread, NULL, run_client, &clients[i]), 0);
    }
    assert_filter_chain(alone, 0, FIXTURE_FLASH);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        pthread_join(clients[i].thread, NULL);
    for (size_t i = 1; i < COUNT_OF(clients); i++) {
        assert_memory_equal(clients[i].locations, clients[0].locations, sizeof clients[0].locations);
        assert_memory_equal(clients[i].functions, clients[0].functions, sizeof clients[0].functions);
    }
    for (uint32_t i = 0; i < ADDRESS_COUNT; i++) {
        const struct location *expected = image_store_locate(alone, 0, FIXTURE_FLASH + 2 * i, LOOKUP_WAIT);
        assert_int_equal(clients[0].locations[i]->depth, expected->depth);
        for (size_t level = 0; level < expected->depth; level++)
            assert_int_equal(clients[0].locations[i]->frames[level].line, expected->frames[level].line);
    }
    image_store_close(alone);
    image_store_close(store);
}

/* libbfd complains of a group that is not there on opening, and of an unknown DWARF version on look-up. */
static struct firmware *with_damage(const struct firmware *firmware)
{
    const struct firmware_content content = firmware_content(firmware, 0);
    uint8_t *bytes = must_copy(content.bytes, content.size, 1);
    Elf32_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    Elf32_Shdr *sections = must_copy(bytes + header.e_shoff, header.e_shnum, sizeof *sections);
    const char *names = (const char *)bytes + sections[header.e_shstrndx].sh_offset;
    for (size_t i = 0; i < header.e_shnum; i++)
        if (strcmp(names + sections[i].sh_name, ".debug_info") == 0)
            bytes[sections[i].sh_offset + sizeof(uint32_t)] = 99;
    sections[1].sh_flags |= SHF_GROUP;
    memcpy(bytes + header.e_shoff, sections, header.e_shnum * sizeof *sections);
    struct error error;
    struct firmware *damaged =
        firmware_open_memory(&(struct firmware_file){"damaged.elf", 0},
                             &(struct firmware_content){bytes, content.size}, 1, &error);
    free(sections);
    free(bytes);
    return damaged;
}

static void damage_prints_nothing(void **state)
{
    struct image_store *store = fixture_store("simple.elf");
    image_store_add(store, 1, with_damage(image_store_firmware(store, 0)));
    assert_non_null(image_store_firmware(store, 1));
    const struct path log = scratch_write(state, "stderr", "", 0);
    const int saved = dup(STDERR_FILENO), logged = open(log.text, O_WRONLY);
    assert_true(saved >= 0 && logged >= 0);
    dup2(logged, STDERR_FILENO);
    const size_t depth = image_store_locate(store, 1, FIXTURE_RAM, LOOKUP_WAIT)->depth;
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(logged);
    assert_int_equal(depth, 0);
    struct stat status;
    assert_int_equal(stat(log.text, &status), 0);
    assert_int_equal(status.st_size, 0);
    image_store_close(store);
}

static volatile sig_atomic_t *handled; /* shared with child processes */

static void note_fault(int number)
{
    *handled = number;
    _exit(1);
}

static void a_crash_in_libbfds_process_costs_only_the_lines(void **state)
{
    (void)state;
    handled = mmap(NULL, sizeof *handled, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const uint8_t *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(handled != MAP_FAILED && unreadable != MAP_FAILED);
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = note_fault}, &before);
    struct libbfd_lines lines = {.content = {unreadable, 4096}};
    struct frame frames[FRAME_LIMIT];
    for (int i = 0; i < 2; i++)
        assert_int_equal(libbfd_lines_locate(&lines, 0, &(struct string_pool){0}, frames), 0);
    sigaction(SIGSEGV, &before, NULL);
    assert_true(lines.child < 0);
    assert_int_equal(*handled, 0);
}

static void a_path_has_one_spelling(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/p/src/../inc/a.h", "/p/inc/a.h"},
        {"/p/./build//x/../../a.h", "/p/a.h"},
        {"./a.c", "a.c"},
        {"../../a.c", "../../a.c"},
        {"x/../../a.c", "../a.c"},
        {"/../a.c", "/../a.c"},
        {"C:\\p\\out/../a.c", "C:\\p\\out/../a.c"},
        {"", ""},
    };
    struct string_pool pool = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(string_pool_path(&pool, cases[i][0]), cases[i][1]);
        assert_ptr_equal(string_pool_path(&pool, cases[i][0]), string_pool_path(&pool, cases[i][1]));
    }
    string_pool_clear(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlined_frames_come_innermost_first),
        cmocka_unit_test(frames_are_demangled_and_interned),
        cmocka_unit_test(builds_and_files_keep_apart),
        cmocka_unit_test(the_descriptor_announces_results),
        cmocka_unit_test(threads_get_the_same_answers),
        cmocka_unit_test(damage_prints_nothing),
        cmocka_unit_test(a_crash_in_libbfds_process_costs_only_the_lines),
        cmocka_unit_test(a_path_has_one_spelling),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
