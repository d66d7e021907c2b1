#pragma once

#include <unordered_map>

#include "core/fingerprint.h"
#include "program/program.h"

namespace tercel {

/// Remembers which step made each node. While it lives, it hears from every interpreter on its
/// thread, so nodes carry no names and an ordinary trace pays nothing.
class Origins {
 public:
  Origins();
  Origins(const Origins&) = delete;
  Origins& operator=(const Origins&) = delete;
  ~Origins();

  static void note(const Step& step, const LazyValue& result);

  /// The first step that made a node like `x`, or null.
  const Step* of(const Tensor& x) const;

 private:
  void claim(const Step& step, const Tensor& result);

  Origins* outer_;
  std::unordered_map<Fingerprint, const Step*> steps_;
};

}  // namespace tercel
