/* Interned names and paths: equal text is the same pointer until the pool is cleared. For one thread. */
#ifndef ITMTOP_SRC_ELF_STRING_POOL_H
#define ITMTOP_SRC_ELF_STRING_POOL_H

/* All zeros is an empty pool. */
struct string_pool {
    void *tree;
};

void string_pool_clear(struct string_pool *pool);

/* Demangled. */
const char *string_pool_name(struct string_pool *pool, const char *name);
/* Without "." and "dir/..", so that a header is one file however it was included. */
const char *string_pool_path(struct string_pool *pool, const char *path);

#endif
