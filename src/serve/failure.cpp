#include "serve/failure.h"

#include <array>
#include <new>

#include "serve/text.h"
#include "tercel/error.h"

namespace tercel::serve {
namespace {

struct Codes {
  std::string_view name;
  int http;
  int grpc;
};

// In the order of Fault.
constexpr std::array<Codes, fault_count> codes{{
    {"bad_request", 400, 3},   // INVALID_ARGUMENT
    {"forbidden", 403, 7},     // PERMISSION_DENIED
    {"not_found", 404, 5},     // NOT_FOUND
    {"too_large", 413, 8},     // RESOURCE_EXHAUSTED
    {"overloaded", 429, 8},    // RESOURCE_EXHAUSTED
    {"cancelled", 499, 1},     // CANCELLED
    {"deadline", 504, 4},      // DEADLINE_EXCEEDED
    {"unsupported", 400, 12},  // UNIMPLEMENTED
    {"unavailable", 503, 14},  // UNAVAILABLE
    {"internal", 500, 13},     // INTERNAL
}};

Fault fault_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::bad_input: return Fault::bad_request;
    case ErrorCode::unsupported: return Fault::unsupported;
    default: return Fault::internal;
  }
}

}  // namespace

std::string_view name_of(Fault fault) { return codes[static_cast<size_t>(fault)].name; }
int http_status(Fault fault) { return codes[static_cast<size_t>(fault)].http; }
int grpc_status(Fault fault) { return codes[static_cast<size_t>(fault)].grpc; }

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {
    return {fault_of(error.code()), error.what()};
  } catch (const std::bad_alloc&) {
    return {Fault::internal, "out of memory"};
  } catch (const std::exception& error) {
    return {Fault::internal, one_line(error.what())};
  } catch (...) {
    return {Fault::internal, "an unknown exception"};
  }
}

std::string in_quotes(std::string_view name) {
  constexpr size_t longest = 200;
  if (name.size() <= longest) return fmt::format("\"{}\"", one_line(name));
  size_t end = longest;
  while (end > longest - 3 && (name[end] & 0xC0) == 0x80) --end;
  return fmt::format("\"{}...\"", one_line(name.substr(0, end)));
}

}  // namespace tercel::serve
