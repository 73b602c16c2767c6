/* The eight element types as run-time values, and what converting between them should give. It is
 * worked out arithmetically, and shares nothing with the library. */
#pragma once

#include "harness.h"

typedef enum { BYTE, CHAR, SHORT, INT, LONG, HALF, FLOAT, DOUBLE, TYPES } element_type;

#define FOR_EACH_PAIR(to, from)                                                                    \
    for (element_type to = 0; to < TYPES; to++)                                                    \
        for (element_type from = 0; from < TYPES; from++)

extern const char *const type_names[TYPES];
extern const long item_sizes[TYPES];

/* An element is handled as its bits, zero-extended. */
uint64_t converted(element_type to, element_type from, uint64_t bits);
/* Equal bits, or else two NaNs. */
bool same_element(element_type type, uint64_t a, uint64_t b);
double value_of_half(uint16_t bits);

enum { SAMPLES = 256 };
/* Elements on the edges of every type's range and precision, then arbitrary ones. */
const uint64_t *samples_of(element_type type);

uint64_t scramble(uint64_t number);

/* TH<to>Tensor_copy<from> and TH<to>Storage_copy<from>. */
void copy_tensor(element_type to, void *dst, element_type from, void *src);
void copy_storage(element_type to, void *dst, element_type from, void *src);
