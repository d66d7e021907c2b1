#pragma once

// The whole C++ interface.

#include "tercel/analysis.h"      // IWYU pragma: export
#include "tercel/array_api.h"     // IWYU pragma: export
#include "tercel/backends.h"      // IWYU pragma: export
#include "tercel/binding.h"       // IWYU pragma: export
#include "tercel/builder.h"       // IWYU pragma: export
#include "tercel/cancel.h"        // IWYU pragma: export
#include "tercel/check.h"         // IWYU pragma: export
#include "tercel/compile.h"       // IWYU pragma: export
#include "tercel/creation.h"      // IWYU pragma: export
#include "tercel/device.h"        // IWYU pragma: export
#include "tercel/error.h"         // IWYU pragma: export
#include "tercel/evaluate.h"      // IWYU pragma: export
#include "tercel/fork.h"          // IWYU pragma: export
#include "tercel/functions.h"     // IWYU pragma: export
#include "tercel/grad.h"          // IWYU pragma: export
#include "tercel/model.h"         // IWYU pragma: export
#include "tercel/model_files.h"   // IWYU pragma: export
#include "tercel/modes.h"         // IWYU pragma: export
#include "tercel/nn.h"            // IWYU pragma: export
#include "tercel/nn_functions.h"  // IWYU pragma: export
#include "tercel/operation.h"     // IWYU pragma: export
#include "tercel/optimizers.h"    // IWYU pragma: export
#include "tercel/resume.h"        // IWYU pragma: export
#include "tercel/safetensors.h"   // IWYU pragma: export
#include "tercel/sharing.h"       // IWYU pragma: export
#include "tercel/value.h"         // IWYU pragma: export
#include "tercel/wasi_nn.h"       // IWYU pragma: export
