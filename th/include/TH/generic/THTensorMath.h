/* Included once per arithmetic type by THTensor.h. An output comes first, is resized to fit, and
 * may overlap any input. A call that fails changes nothing. */

#include "THTensorIndexing.h"
#include "THTensorMaking.h"
#include "THTensorOrder.h"
#include "THTensorPointwise.h"
#include "THTensorProducts.h"
#include "THTensorReductions.h"
