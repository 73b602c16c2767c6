/* Carries out a copy: picks the tiling and kernels for a loop's layout, and shares out the tiles.
 */
#pragma once

#include "core/loop.h"

/* Copies operand 1 to operand 0, which it does not overlap. Reorders the loop's axes. */
void th_transfer(th_loop *loop);
