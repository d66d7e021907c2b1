#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "tercel/error.h"

namespace tercel {

/// Whether `action` throws an `Error` with this code, whose message has `words` in it.
template <class Action>
::testing::AssertionResult refuses(ErrorCode code, std::string_view words, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(words) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << name_of(error.code()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace tercel

#define EXPECT_REFUSAL(code, words, ...) \
  EXPECT_TRUE(tercel::refuses(tercel::ErrorCode::code, words, [&] { __VA_ARGS__; }))
