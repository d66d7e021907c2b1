#pragma once

// The whole C++ interface.

#include "tercel/check.h"      // IWYU pragma: export
#include "tercel/device.h"     // IWYU pragma: export
#include "tercel/error.h"      // IWYU pragma: export
#include "tercel/evaluate.h"   // IWYU pragma: export
#include "tercel/functions.h"  // IWYU pragma: export
#include "tercel/model.h"      // IWYU pragma: export
#include "tercel/value.h"      // IWYU pragma: export
