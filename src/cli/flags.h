#pragma once

// The flags that the command shares with the server, which is a program of its own.

#include <CLI/CLI.hpp>
#include <limits>

#include "tercel/model.h"

namespace tercel::cli {

/// A range check that stays out of the help text.
template <class T>
CLI::Validator at_least(T least) {
  return CLI::Range(least, static_cast<T>(std::numeric_limits<int>::max())).description("");
}

inline std::pair<std::string, std::string> split_setting(const std::string& setting,
                                                         const char* flag) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos) throw CLI::ValidationError(flag, setting + " has no = in it");
  return {setting.substr(0, equals), setting.substr(equals + 1)};
}

inline void add_load_flags(CLI::App& command, LoadOptions& options) {
  command
      .add_option_function<std::string>(
          "--encoding", [&](const std::string& name) { options.encoding = encoding_named(name); },
          "onnx, openvino, tflite, tensorflow or pytorch\n(default: told from the model's bytes)")
      ->type_name("E");
  command.add_option("--signature", options.signature, "Of a TFLite model or a SavedModel")
      ->type_name("NAME");
  command
      .add_option_function<std::vector<std::string>>(
          "--valid-backends",
          [&](const std::vector<std::string>& entries) {
            for (const std::string& entry : entries) {
              const auto [device, backends] = split_setting(entry, "--valid-backends");
              options.valid_backends[device] = CLI::detail::split(backends, ',');
            }
          },
          "Those that may run the model on a device, in order")
      ->type_name("DEVICE=B,B")
      ->allow_extra_args(false);
}

inline void add_session_flags(CLI::App& command, SessionOptions& options) {
  command.option_defaults()->group("Device");
  command
      .add_option("--device", options.device,
                  "One that `tercel devices` lists, gpu or auto (default: cpu)")
      ->type_name("D");
  command.add_option("--threads", options.threads, "Default: one for each usable processor")
      ->type_name("N")
      ->check(at_least(1));
  command.add_option("--queues", options.queues, "On a GPU, the most runs at once")
      ->type_name("N")
      ->check(at_least(1));
  command.add_flag("--fork", options.fork,
                   "Run each kernel on the GPU or the CPU, whichever is faster");
  command
      .add_option("--precision", options.precision,
                  "native (the default); bf16, or on CUDA fp16 or tf32, to allow less")
      ->type_name("P");
  command
      .add_option("--backend", options.backend,
                  "One that `tercel devices` lists, or fastest\n(default: the first valid one that "
                  "can run the model)")
      ->type_name("B");
  command
      .add_option_function<std::vector<std::string>>(
          "--backend-option",
          [&](const std::vector<std::string>& settings) {
            for (const std::string& setting : settings) {
              const auto [key, value] = split_setting(setting, "--backend-option");
              options.backend_options[key] = value;
            }
          },
          "A setting for a plug-in")
      ->type_name("B.KEY=VALUE")
      ->allow_extra_args(false);
  command.add_flag("!--no-backend-check", options.check_backend,
                   "Only warn if --backend is not among the valid ones");
  command.add_option("--disable-rule", options.disabled_rules, "Leave out a rewrite rule")
      ->type_name("RULE");
}

}  // namespace tercel::cli
