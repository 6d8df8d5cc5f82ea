/* opencsd-listing 3|4 TRACE IMAGE: the address of each instruction in unframed trace, as libopencsd decodes
 * it. */
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>

#define FLASH_BASE 0x08000000U
#define MOST_BYTES (1U << 24)

static uint8_t image[MOST_BYTES], trace[MOST_BYTES];

static uint32_t read_file(const char *path, uint8_t *bytes)
{
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(bytes, 1, MOST_BYTES, file) : 0;
    if (file)
        fclose(file);
    return (uint32_t)size;
}

static ocsd_datapath_resp_t print_element(const void *context, const ocsd_trc_index_t index, const uint8_t id,
                                          const ocsd_generic_trace_elem *element)
{
    (void)context, (void)index, (void)id;
    if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
        for (uint64_t at = element->st_addr; at < element->en_addr;
             at += image[at - FLASH_BASE + 1] >= 0xe8 ? 4 : 2)
            printf("0x%08x\n", (unsigned)at);
    return OCSD_RESP_CONT;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const ocsd_etmv3_cfg of_m4 = {0x4114f250, 0x800, 0x18541800, 1, ARCH_V7, profile_CortexM};
    const ocsd_etmv4_cfg of_m33 = {.reg_idr0 = 0x280006e1,
                                   .reg_idr1 = 0x4100f421,
                                   .reg_idr2 = 4,
                                   .reg_configr = 1,
                                   .reg_traceidr = 1,
                                   .arch_ver = ARCH_V8,
                                   .core_prof = profile_CortexM};
    const uint32_t size = read_file(argv[2], trace), image_size = read_file(argv[3], image);
    dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
    const int is_old = argv[1][0] == '3';
    unsigned char id;
    uint32_t taken = 0;
    if (ocsd_dt_create_decoder(tree, is_old ? OCSD_BUILTIN_DCD_ETMV3 : OCSD_BUILTIN_DCD_ETMV4I,
                               OCSD_CREATE_FLG_FULL_DECODER, is_old ? (const void *)&of_m4 : &of_m33, &id) ||
        ocsd_dt_add_buffer_mem_acc(tree, FLASH_BASE, OCSD_MEM_SPACE_ANY, image, image_size + 4) ||
        ocsd_dt_set_gen_elem_outfn(tree, print_element, NULL))
        return 1;
    const int is_fine =
        OCSD_DATA_RESP_IS_CONT(ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, size, trace, &taken)) &&
        OCSD_DATA_RESP_IS_CONT(ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL));
    ocsd_destroy_dcd_tree(tree);
    return is_fine && taken == size ? 0 : 1;
}
