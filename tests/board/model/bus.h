/* The memory map. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_BUS_H
#define ITMTOP_TESTS_BOARD_MODEL_BUS_H

#include "tests/board/board.h"

#define RAM_BASE UINT32_C(0x20000000)
#define RAM_SIZE (UINT32_C(128) << 10)
#define PERIPHERAL_BASE UINT32_C(0x40000000)
#define PERIPHERAL_SIZE UINT32_C(0x20000000)
#define PRIVATE_BASE UINT32_C(0xe0000000)
#define PRIVATE_SIZE UINT32_C(0x100000)

#define BLOCK_SIZE UINT32_C(0x1000)
#define ITM_BASE UINT32_C(0xe0000000)
#define DWT_BASE UINT32_C(0xe0001000)
#define FPB_BASE UINT32_C(0xe0002000)
#define SCS_BASE UINT32_C(0xe000e000)
#define TPIU_BASE UINT32_C(0xe0040000)
#define SYSTEM_ROM_BASE UINT32_C(0xe00e0000)
#define ROM_BASE UINT32_C(0xe00ff000)

/* The bytes of flash or RAM at that address, or NULL. */
uint8_t *bus_memory(const struct board *board, uint32_t address, unsigned size);

/* An aligned access of 1, 2 or 4 bytes, with the value in the low bits. False is a bus fault. */
bool board_bus_read(struct board *board, uint32_t address, unsigned size, uint32_t *value);
bool board_bus_write(struct board *board, uint32_t address, unsigned size, uint32_t value);

/* In rom_table.c: the tables, and the identity of each block that they list. False for any other word. */
bool rom_table_read(const struct board *board, uint32_t address, uint32_t *value);
/* An identification register of a CoreSight component of that architecture. */
uint32_t rom_table_identity(uint32_t devarch, uint32_t offset);

#endif
