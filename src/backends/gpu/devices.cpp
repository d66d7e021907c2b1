#include "backends/gpu/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>

#include "backends/cuda/devices.h"
#include "backends/gpu/self_check.h"
#include "backends/opencl/devices.h"
#include "core/fail.h"

namespace tercel::gpu {
namespace {

/// A candidate, and what came of starting it.
class Slot {
 public:
  explicit Slot(Candidate candidate) : candidate_(std::move(candidate)) {}

  const Candidate& candidate() const { return candidate_; }
  const std::string& failure() const { return failure_; }

  /// Null if it cannot start.
  Device* start() {
    std::call_once(tried_, [&] {
      try {
        auto device =
            std::make_unique<Device>(candidate_.name, candidate_.description, candidate_.start());
        check_known_answers(*device);
        device_ = std::move(device);
      } catch (const Error& error) {
        failure_ = fmt::format("{} cannot start: {}", candidate_.name, error.what());
      }
    });
    return device_.get();
  }

 private:
  Candidate candidate_;
  std::once_flag tried_;
  std::unique_ptr<Device> device_;
  std::string failure_;
};

/// One driver's devices, or the reason that it has none.
class Family {
 public:
  using Find = std::vector<Candidate> (*)();

  Family(std::string_view name, Find find) : name_(name), find_(find) {}

  std::string_view name() const { return name_; }
  const std::string& failure() const { return failure_; }

  std::deque<Slot>& slots() {
    std::call_once(searched_, [&] {
      try {
        for (Candidate& candidate : find_()) slots_.emplace_back(std::move(candidate));
      } catch (const Error& error) {
        failure_ = fmt::format("{} cannot start: {}", name_, error.what());
      }
    });
    return slots_;
  }

 private:
  std::string_view name_;
  Find find_;
  std::once_flag searched_;
  std::deque<Slot> slots_;
  std::string failure_;
};

// Best first. They are never destroyed, since a driver may have shut down by then.
std::array<Family, 2>& families() {
  static auto* const all =
      new std::array<Family, 2>{{{"cuda", cuda::find_devices}, {"opencl", opencl::find_devices}}};
  return *all;
}

Device* first_gpu(std::vector<std::string>& failures) {
  for (Family& family : families()) {
    for (Slot& slot : family.slots()) {
      if (!slot.candidate().is_gpu) {
        failures.push_back(slot.candidate().name + " is no GPU");
      } else if (Device* device = slot.start()) {
        return device;
      } else {
        failures.push_back(slot.failure());
      }
    }
    if (family.slots().empty()) failures.push_back(family.failure());
  }
  return nullptr;
}

Slot& slot_named(Family& family, std::string_view name) {
  std::deque<Slot>& slots = family.slots();
  if (slots.empty()) fail(ErrorCode::no_device, "{}", family.failure());
  const auto found = std::ranges::find_if(slots, [&](const Slot& slot) {
    const Candidate& candidate = slot.candidate();
    return name == family.name() ? candidate.is_gpu
                                 : name == candidate.name || name == candidate.alias;
  });
  if (found != slots.end()) return *found;
  if (name == family.name()) return slots.front();
  std::vector<std::string_view> names;
  names.reserve(slots.size());
  for (const Slot& slot : slots) names.emplace_back(slot.candidate().name);
  fail(ErrorCode::no_device, "there is no device {:?}; that driver has {}", name,
       fmt::join(names, ", "));
}

}  // namespace

Device* device_named(std::string_view name) {
  if (name == "cpu") return nullptr;
  if (name == "gpu" || name == "auto") {
    std::vector<std::string> failures;
    Device* device = first_gpu(failures);
    if (device != nullptr || name == "auto") return device;
    fail(ErrorCode::no_device, "there is no GPU: {}", fmt::join(failures, "; "));
  }
  for (Family& family : families()) {
    if (name.substr(0, name.find(':')) != family.name()) continue;
    Slot& slot = slot_named(family, name);
    if (Device* device = slot.start()) return device;
    fail(ErrorCode::no_device, "{}", slot.failure());
  }
  fail(
      ErrorCode::no_device,
      R"(there is no device {:?}; the names are "cpu", "opencl[:N]", "cuda[:N]", "gpu" and "auto")",
      name);
}

Survey survey_devices() {
  Survey survey;
  for (Family& family : families()) {
    for (Slot& slot : family.slots()) {
      if (Device* device = slot.start()) {
        survey.devices.push_back(device);
      } else {
        survey.failures.push_back(slot.failure());
      }
    }
    if (family.slots().empty()) survey.failures.push_back(family.failure());
  }
  return survey;
}

}  // namespace tercel::gpu
