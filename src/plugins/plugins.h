#pragma once

// The process's plug-ins, as the runtime sees them. None is loaded until a name needs it, and one
// that has started stays until the process ends.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/origin.h"

namespace tercel::plugins {

struct Device {
  std::string name;  ///< Such as "cpu", "cuda:0" or "npu".
  std::string kind;  ///< "cpu", "gpu", "npu", "tpu" or another word.
  std::string description;
};

struct Request {
  const ModelOrigin& origin;
  /// The order of a run's arrays: the required inputs, and then the optional ones. All are tensors.
  std::span<const ValueInfo> inputs;
  std::span<const ValueInfo> outputs;
  std::string device;  ///< The name of one of the plug-in's.
  int threads = 1;
  std::string precision;  ///< As in `SessionOptions`.
  /// Its own among `SessionOptions::backend_options`, without the prefix.
  std::map<std::string, std::string> options;
};

/// A model that a plug-in has prepared.
class Prepared {
 public:
  Prepared() = default;
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  virtual ~Prepared() = default;

  /// As `Session::run` by position, for arrays on the host whose count, types and ranks the caller
  /// has checked. An output that holds no value takes its entry of `spares`, if there is one of the
  /// right type and shape, and otherwise a new array. Thread-safe.
  virtual void run(std::span<const Array> inputs, std::span<Array> outputs,
                   std::span<const Array> spares) const = 0;
};

struct Signature {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

/// Its errors name it: "onnxruntime cannot read TFLite models".
class Plugin {
 public:
  Plugin() = default;
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;

  virtual const std::string& description() const = 0;
  /// Those that start, with the preferred one of each kind first.
  virtual std::span<const Device> devices() const = 0;

  /// For a model that Tercel cannot import itself. Its origin then lacks the files it refers to.
  virtual Signature read_signature(const ModelOrigin& origin) const = 0;
  virtual std::unique_ptr<const Prepared> prepare(const Request& request) const = 0;
};

/// Of the installed and the added plug-ins, in the order in which they are tried. Starts none.
std::vector<std::string> names();

/// Throws `no_device` with the reason.
const Plugin& start(std::string_view name);

}  // namespace tercel::plugins
