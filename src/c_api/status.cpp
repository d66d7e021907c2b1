#include "c_api/status.h"

#include <new>
#include <string>

#include "core/text.h"
#include "tercel/builder.h"
#include "tercel/cancel.h"

namespace tercel::c_api {
namespace {

thread_local std::string last_message;

tercel_status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_model: return TERCEL_INVALID_MODEL;
    case ErrorCode::unsupported: return TERCEL_UNSUPPORTED;
    case ErrorCode::bad_input: return TERCEL_BAD_INPUT;
    case ErrorCode::no_device: return TERCEL_NO_DEVICE;
    case ErrorCode::out_of_memory: return TERCEL_OUT_OF_MEMORY;
  }
  return TERCEL_INTERNAL_ERROR;
}

tercel_status out_of_memory() {
  last_message = "out of memory";  // short enough to need none
  return TERCEL_OUT_OF_MEMORY;
}

tercel_status keep(tercel_status status, const char* message) {
  try {
    last_message = printable(message);
    return status;
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

}  // namespace

tercel_status status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& error) {
    return keep(error.status(), error.what());
  } catch (const UnknownModel& error) {
    return keep(TERCEL_NOT_FOUND, error.what());
  } catch (const Error& error) {
    return keep(status_of(error.code()), error.what());
  } catch (const Cancelled& stop) {
    return keep(TERCEL_CANCELLED, stop.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::length_error&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return keep(TERCEL_INTERNAL_ERROR, error.what());
  } catch (...) {
    return keep(TERCEL_INTERNAL_ERROR, "an exception of an unknown type was thrown");
  }
}

}  // namespace tercel::c_api

const char* tercel_last_error() { return tercel::c_api::last_message.c_str(); }
