/* Everything that pyth's extension modules use. Only TH_ENGINE names are exported. */
#pragma once

#include "base/cpu.h"
#include "base/raise.h"
#include "base/threads.h"
#include "core/element.h"
#include "core/geometry.h"
#include "core/locked.h"
#include "core/mapping.h"
#include "core/overlap.h"
#include "core/pins.h"
#include "core/tensor.h"
#include "core/window.h"
#include "core/zeroed.h"
#include "ops/copy.h"
#include "ops/generator_state.h"
#include "ops/mersenne.h"
#include "ops/random.h"
