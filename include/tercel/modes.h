#pragma once

namespace tercel {

/// How a thread's tensor code runs. The switches combine freely.
struct Modes {
  /// Each operation is computed at once, and not when its result is needed.
  bool eager = false;
  /// The buffers of tensors that are gone serve later ones.
  bool cached = true;
  /// Operations are rewritten and fused into larger kernels.
  bool fuse = true;
  /// Intermediates that are not needed at the same time share memory.
  bool share_buffers = true;
  /// Tensors made now keep their history for `grad`, even once they are computed.
  bool record = false;
  /// Each operation or fused group on a GPU's tensors is timed there and on the CPU, copies
  /// included, once for each size. From then on it runs where it was faster.
  bool fork = false;
};

/// Each thread has its own, and starts with the defaults.
Modes modes();
void set_modes(const Modes& modes);

/// Sets this thread's modes for as long as it exists.
class ModeScope {
 public:
  explicit ModeScope(const Modes& inner) : outer_(modes()) { set_modes(inner); }
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope() { set_modes(outer_); }

 private:
  Modes outer_;
};

/// `const auto scope = record();` switches recording on, or off, and leaves the other modes.
[[nodiscard]] inline ModeScope record(bool records = true) {
  Modes inner = modes();
  inner.record = records;
  return ModeScope(inner);
}

}  // namespace tercel
