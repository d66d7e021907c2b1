#include "runtime/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "core/fail.h"
#include "core/text.h"
#include "program/declarations.h"
#include "runtime/backend_table.h"
#include "runtime/fastest.h"
#include "runtime/plan_runner.h"
#include "runtime/plugin_runner.h"
#include "tercel/device.h"

namespace tercel {
namespace {

void warn(const SessionOptions& options, std::string_view text) {
  const std::string warning = printable(text);
  if (options.on_warning) {
    options.on_warning(warning);
  } else {
    std::fputs(fmt::format("warning: {}\n", warning).c_str(), stderr);
  }
}

// No error, since the same options may serve machines with different plug-ins.
void warn_of_unclaimed_options(const SessionOptions& options) {
  if (options.backend_options.empty()) return;  // so that no plug-in is looked for
  const std::vector<std::string> known = plugins::names();
  for (const std::string& key : std::views::keys(options.backend_options)) {
    const auto claims = [&](const std::string& name) { return key.starts_with(name + "."); };
    if (std::ranges::any_of(known, claims)) continue;
    warn(options, fmt::format("the option {:?} has no effect: the plug-ins are [{}]", key,
                              fmt::join(known, ", ")));
  }
}

class Selector {
 public:
  Selector(const Model& model, SessionOptions options)
      : model_(model), options_(std::move(options)) {}

  Selection named() {
    const std::string& backend = options_.backend;
    if (!is_built_in(backend)) {
      const std::vector<std::string> known = default_candidates();
      if (std::ranges::find(known, backend) == known.end()) {
        fail(ErrorCode::no_device,
             "there is no backend {:?}{}; there are {}, reference and fastest", backend,
             for_listed_model(), fmt::join(known, ", "));
      }
    }
    try {
      return {prepare(backend, options_.check_backend), "it was named"};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::no_device || listed() == nullptr) throw;
      fail(error.code(), "backend {:?} is not available{}: {}", backend, for_listed_model(),
           error.what());
    }
  }

  Selection first_that_prepares() {
    settle_auto();
    if (listed() == nullptr) {
      // The usual case should not pay for a search for plug-ins.
      if (auto runner = attempt(std::string(native_backend)))
        return {std::move(runner), "it is the default"};
    } else if (listed()->size() > 1 && options_.shapes.empty() && !options_.batch &&
               have_fixed_shapes(model_.inputs())) {
      plans_ahead_ = true;
    }
    for (const std::string& backend : listed() != nullptr ? *listed() : plugins::names()) {
      if (auto runner = attempt(backend)) {
        return {std::move(runner),
                with_setbacks(setbacks_.empty() ? "it is the first valid one"
                                                : "it is the first that can run the model")};
      }
    }
    refuse();
  }

  Selection fastest() {
    settle_auto();
    std::vector<std::unique_ptr<Runner>> runners;
    for (const std::string& backend : listed() != nullptr ? *listed() : default_candidates()) {
      if (auto runner = attempt(backend)) runners.push_back(std::move(runner));
    }
    if (runners.empty()) refuse();
    Selection selection = keep_fastest(model_, std::move(runners), options_);
    selection.reason = with_setbacks(selection.reason);
    return selection;
  }

 private:
  void settle_auto() {
    if (options_.device == "auto") options_.device = best_device().name;
  }

  /// The model's list for the device as it was asked for, if it has one.
  const std::vector<std::string>* listed() const {
    return valid_on(model_.valid_backends(), options_.device, kind_of_device(options_.device));
  }

  std::string for_model(std::string_view device, const std::vector<std::string>& valid) const {
    return fmt::format(" for model {:?} on {}, whose valid backends are [{}]", model_.name(),
                       device, fmt::join(valid, ", "));
  }

  std::string for_listed_model() const {
    return listed() != nullptr
               ? for_model(options_.device, *listed())
               : fmt::format(" for model {:?} on {}", model_.name(), options_.device);
  }

  /// A name such as "gpu" may turn out to stand for a device that has a more exact entry.
  void check_validity(const std::string& backend, std::string_view device, std::string_view kind,
                      bool is_enforced) const {
    const std::vector<std::string>* valid = valid_on(model_.valid_backends(), device, kind);
    if (valid == nullptr || std::ranges::find(*valid, backend) != valid->end()) return;
    const std::string complaint =
        fmt::format("backend {:?} is not valid{}", backend, for_model(device, *valid));
    if (is_enforced) fail(ErrorCode::unsupported, "{}", complaint);
    warn(options_, complaint + "; it is used since the check is off");
  }

  std::unique_ptr<Runner> prepare(const std::string& backend, bool must_be_valid) const {
    if (!is_built_in(backend)) {
      const plugins::Device& device = find_plugin_device(backend, options_.device);
      check_validity(backend, device.name, device.kind, must_be_valid);
      return make_plugin_runner(model_, backend, device.name, options_);
    }
    SessionOptions options = options_;
    options.backend = backend;
    // Only planning shows all that Tercel lacks, and after `prepare` it is too late to move on.
    if (plans_ahead_) {
      for (const ValueInfo& info : model_.inputs()) {
        Shape& shape = options.shapes[info.name];
        for (const Dimension& axis : *info.shape) shape.push_back(*axis.extent);
      }
    }
    Target target = choose_target(options);
    check_validity(backend, target.device, kind_of_device(target.device), must_be_valid);
    return make_plan_runner(model_, std::move(target), options);
  }

  /// Null if the backend cannot run the model. The caller's own mistakes are thrown.
  std::unique_ptr<Runner> attempt(const std::string& backend) {
    try {
      return prepare(backend, true);
    } catch (const Error& error) {
      const bool is_lone_default = listed() == nullptr && backend == native_backend &&
                                   error.code() != ErrorCode::no_device &&
                                   model_.state()->refusal.empty();
      if (error.code() == ErrorCode::bad_input || is_lone_default) throw;
      if (error.code() != ErrorCode::no_device) code_ = error.code();
      const std::string_view reason = error.what();
      setbacks_.push_back(reason.starts_with(backend) ? std::string(reason)
                                                      : fmt::format("{}: {}", backend, reason));
      return nullptr;
    }
  }

  std::string with_setbacks(std::string reason) const {
    for (const std::string& setback : setbacks_) reason += "; " + setback;
    return reason;
  }

  [[noreturn]] void refuse() const {
    fail(code_, "{}", with_setbacks("there is no usable backend" + for_listed_model()));
  }

  const Model& model_;
  SessionOptions options_;
  bool plans_ahead_ = false;
  std::vector<std::string> setbacks_;
  ErrorCode code_ = ErrorCode::no_device;
};

}  // namespace

Selection select_backend(const Model& model, const SessionOptions& options) {
  check_options(options);
  warn_of_unclaimed_options(options);
  Selector selector(model, options);
  if (options.backend.empty()) return selector.first_that_prepares();
  return options.backend == "fastest" ? selector.fastest() : selector.named();
}

}  // namespace tercel
