#pragma once

#include <new>
#include <stdexcept>

#include "core/text.h"
#include "tercel/error.h"

namespace tercel {

/// Calls `function` on behalf of the public interface, which promises that a refusal is an `Error`
/// and that its message is valid UTF-8.
template <class Function>
decltype(auto) at_boundary(const Function& function) {
  try {
    return function();
  } catch (const Error& error) {
    throw Error(error.code(), printable(error.what()));
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, "out of memory");
  } catch (const std::length_error&) {
    throw Error(ErrorCode::out_of_memory, "out of memory: a size is past any address space");
  }
}

}  // namespace tercel
