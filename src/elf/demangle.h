/* C++ and Rust linkage names, as their source spells them. Any thread may call this. */
#ifndef ITMTOP_SRC_ELF_DEMANGLE_H
#define ITMTOP_SRC_ELF_DEMANGLE_H

#define DEMANGLED_LIMIT_KIB 256

/* Returns text to be freed, or NULL if the name is not mangled, or stands for more text than the limit. */
char *demangle(const char *name);
/* A demangled name less what an optimiser adds to its copies, such as ".constprop.0". To be freed. */
char *without_clone_suffix(const char *name);

#endif
