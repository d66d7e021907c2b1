#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdio>
#include <utility>

#include "core/text.h"
#include "wasi_nn/guest.h"
#include "wasi_nn/refusal.h"

namespace tercel::wasi_nn {
namespace {

constexpr uint64_t failures_always_logged = 64;
constexpr size_t most_bytes_in_reason = 1000;

struct Function {
  Import import;
  void (*call)(Guest& guest, const GuestMemory& memory, const uint32_t* arguments);
};

template <class... Parameters>
constexpr size_t parameter_count(void (Guest::*)(const GuestMemory&, Parameters...)) {
  static_assert(sizeof...(Parameters) <= most_parameters);
  return sizeof...(Parameters);
}

template <auto Method>
constexpr Function function(std::string_view name) {
  constexpr size_t count = parameter_count(Method);
  return {{name, count}, [](Guest& guest, const GuestMemory& memory, const uint32_t* arguments) {
            [&]<size_t... Index>(std::index_sequence<Index...>) {
              (guest.*Method)(memory, arguments[Index]...);
            }(std::make_index_sequence<count>());
          }};
}

constexpr std::array functions{
    function<&Guest::load>("load"),
    function<&Guest::load_by_name>("load_by_name"),
    function<&Guest::load_by_name_with_config>("load_by_name_with_config"),
    function<&Guest::unload>("unload"),
    function<&Guest::init_execution_context>("init_execution_context"),
    function<&Guest::finalize_execution_context>("finalize_execution_context"),
    function<&Guest::set_input>("set_input"),
    function<&Guest::compute>("compute"),
    function<&Guest::get_output>("get_output"),
};

Errno errno_of(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&failure)) return refusal->code();
  if (dynamic_cast<const UnknownModel*>(&failure) != nullptr) return Errno::not_found;
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return Errno::too_large;
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr) return Errno::runtime_error;
  switch (error->code()) {
    case ErrorCode::invalid_model: return Errno::invalid_encoding;
    case ErrorCode::unsupported:
    case ErrorCode::no_device: return Errno::unsupported_operation;
    case ErrorCode::bad_input: return Errno::invalid_argument;
    case ErrorCode::out_of_memory: return Errno::too_large;
  }
  return Errno::runtime_error;
}

/// A reason may quote a guest's bytes, which could otherwise forge lines or steer a terminal.
std::string one_short_line(std::string_view reason) {
  const std::string line = one_line(reason.substr(0, most_bytes_in_reason));
  return reason.size() > most_bytes_in_reason ? line + "..." : line;
}

/// Keeps a second call out while one lasts.
class Turn {
 public:
  explicit Turn(std::atomic<bool>& taken) : taken_(taken) {
    if (taken_.exchange(true, std::memory_order_acquire))
      refuse(Errno::busy, "another call has not returned");
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& taken_;
};

}  // namespace

struct Host::State {
  explicit State(Options options) : guest(std::move(options)) {}

  void call(const Function& function, const uint32_t* arguments, const GuestMemory& memory) {
    const Turn turn(is_in_call);
    MemoryBudget& budget = guest.budget();
    try {
      const MemoryBudget::Scope charging(budget);
      function.call(guest, memory, arguments);
    } catch (const std::exception&) {
      const int64_t bytes = budget.take_refusal();
      if (bytes == 0) throw;
      refuse(Errno::too_large, "{} more bytes would pass the guest's limit of {}", bytes,
             budget.limit());
    }
  }

  void log(std::string_view import, Errno code, std::string_view reason) noexcept try {
    const uint64_t number = ++failures;
    if (number > failures_always_logged && !std::has_single_bit(number)) return;
    std::string line = fmt::format("{}: {}: {}", import, name_of(code), one_short_line(reason));
    if (number >= failures_always_logged)
      line += fmt::format(" (failure {}; the next in this log is {})", number, 2 * number);
    if (guest.options().log) {
      guest.options().log(line);
    } else {
      std::fputs(fmt::format("wasi-nn: {}\n", line).c_str(), stderr);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the guest still gets its errno
  }

  Guest guest;
  std::atomic<bool> is_in_call = false;
  std::atomic<uint64_t> failures = 0;
};

std::string_view name_of(Errno code) {
  constexpr std::array names{
      "success",       "invalid_argument",      "invalid_encoding", "missing_memory", "busy",
      "runtime_error", "unsupported_operation", "too_large",        "not_found"};
  return names.at(static_cast<size_t>(code));
}

std::span<const Import> imports() {
  static constexpr auto list = [] {
    std::array<Import, functions.size()> each;
    std::ranges::transform(functions, each.begin(), &Function::import);
    return each;
  }();
  return list;
}

Host::Host(Options options) : state_(std::make_unique<State>(std::move(options))) {}

Host::~Host() = default;

Errno Host::call(size_t import, std::span<const uint32_t> arguments, Memory memory) noexcept {
  const bool exists = import < functions.size();
  try {
    require(exists && arguments.size() == functions[import].import.parameter_count,
            "there is no import {} with {} parameters", import, arguments.size());
    if (!memory) refuse(Errno::missing_memory, R"(the guest exports no "memory")");
    state_->call(functions[import], arguments.data(), GuestMemory(*memory));
    return Errno::success;
  } catch (const std::exception& failure) {
    const Errno code = errno_of(failure);
    state_->log(exists ? functions[import].import.name : "call", code, failure.what());
    return code;
  }
}

Resources Host::held() const { return state_->guest.held(); }

}  // namespace tercel::wasi_nn
