/* Holds figures against the truth and what their marks promise. */
#ifndef ITMTOP_TESTS_UNIT_MARKS_H
#define ITMTOP_TESTS_UNIT_MARKS_H

#include "src/snapshot/snapshot.h"
#include "tests/support/scenario.h"

/* A withheld figure promises nothing, and so keeps its mark. */
bool keeps_mark(struct figure figure, double truth);
struct figure in_cycles(struct duration duration);
struct figure length_in_seconds(const struct figures *figures);

/* It is not withheld, keeps its mark, and is no further than `tolerance` from the truth. */
#define assert_tells(figure, truth, tolerance) check_figure(#figure, __LINE__, figure, truth, tolerance)
void check_figure(const char *name, int line, struct figure figure, double truth, double tolerance);

/* Names an interrupt's figure or the length, if it breaks its mark; else NULL. Good until the next call. */
const char *find_false_figure(const struct figures *figures, const struct truth *truth);
void assert_no_false_figure(const struct figures *figures, const struct truth *truth);

#endif
