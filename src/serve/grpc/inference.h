#pragma once

#include "serve/grpc/methods.h"

namespace tercel::serve::rpc {

void infer(Service& service, const Exchange& exchange);

/// One message of ModelStreamInfer. A failure goes into the answer, so that the stream lives on.
void infer_in_stream(Service& service, const Exchange& exchange);

}  // namespace tercel::serve::rpc
