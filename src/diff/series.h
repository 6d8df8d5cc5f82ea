/* Sums over equal stretches of a capture, and what they say of how far another capture would differ. */
#ifndef ITMTOP_SRC_DIFF_SERIES_H
#define ITMTOP_SRC_DIFF_SERIES_H

#include <stddef.h>

#define STRETCH_LIMIT 512
/* One figure in 16,000 lies further out, so that a pair with 150 figures has none 99 times in 100. */
#define CHANCE_SIGMAS 4.0
/* For the figures beyond loads, rates, shares and self times. One in 1,700,000 lies further out, so that
 * hundreds of them add next to nothing to that chance. */
#define STRICT_SIGMAS 5.0

struct series {
    double sums[STRETCH_LIMIT];
};

/* NULL stands for one of zeros, here and below. */
void series_add(struct series *into, const struct series *from);
double series_total(const struct series *series);
/* Makes each stretch twice as long, which frees the later half. */
void series_fold(struct series *series);

/* Student's t for the same chance as CHANCE_SIGMAS. */
double chance_sigmas(double degrees_of_freedom);

/*
 * How far chance may move the total of `part` divided by that of `whole`. `excess` is how many times longer
 * this capture is than the other, or 1: the margin is that of the shorter, which may have missed a rare
 * event.
 */
double series_margin(const struct series *part, const struct series *whole, double excess);

#endif
