#pragma once

// Short ways to call the C interface.

#include <gtest/gtest.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/onnx_writer.h"
#include "tercel.h"

namespace tercel::c_calls {

/// Frees its handle, and converts to it.
template <class Handle, void (*Free)(Handle*)>
class Owned {
 public:
  operator Handle*() const { return handle_.get(); }
  void reset() { handle_.reset(); }

  /// Calls `create` with the arguments, and then the place for the handle.
  template <class Create, class... Arguments>
  explicit Owned(Create create, const Arguments&... arguments) {
    Handle* handle = nullptr;
    EXPECT_EQ(create(arguments..., &handle), TERCEL_OK) << tercel_last_error();
    handle_.reset(handle);
  }

 private:
  std::unique_ptr<Handle, decltype(Free)> handle_{nullptr, Free};
};

using Builder = Owned<tercel_builder, tercel_builder_free>;
using Registry = Owned<tercel_registry, tercel_registry_free>;
using Graph = Owned<tercel_graph, tercel_graph_free>;
using Context = Owned<tercel_context, tercel_context_free>;

inline ::testing::AssertionResult is_status(tercel_status status, tercel_status expected,
                                            std::string_view words = "") {
  const std::string_view message = tercel_last_error();
  if (status == expected && message.find(words) != std::string_view::npos)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "status " << status << ": " << message;
}

#define EXPECT_OK(call) EXPECT_TRUE(is_status(call, TERCEL_OK))
#define EXPECT_STATUS(status, words, call) EXPECT_TRUE(is_status(call, TERCEL_##status, words))

inline Builder new_builder() { return Builder(tercel_builder_create); }

/// y = x * [2, 3] + bias, where the bias is optional, and negated = -x.
inline std::string scaling_model() {
  using namespace onnx_writer;
  return model(input("x", float32, {"batch", "2"}) + input("bias", float32, {"2"}) +
               weight("bias", {2}, {10, 20}) + weight("scale", {2}, {2, 3}) +
               node("Mul", {"x", "scale"}, {"scaled"}) + node("Add", {"scaled", "bias"}, {"y"}) +
               node("Neg", {"x"}, {"negated"}) + output("y", float32) + output("negated"));
}

inline Graph build(const std::string& file, const Builder& builder = new_builder()) {
  const tercel_bytes blob{file.data(), file.size()};
  return Graph(tercel_build_from_bytes, builder, &blob, 1);
}

inline Context context_of(const Graph& graph) { return Context(tercel_context_create, graph); }

inline tercel_graph_info info_of(const Graph& graph) {
  tercel_graph_info info{};
  EXPECT_OK(tercel_graph_describe(graph, &info));
  return info;
}

using Values = std::vector<float>;
using Extents = std::vector<int64_t>;

struct Floats {
  Extents shape;
  Values values;

  operator const tercel_tensor*() {
    tensor = {TERCEL_F32, static_cast<int32_t>(shape.size()), shape.data(), values.data(),
              values.size() * sizeof(float)};
    return &tensor;
  }

  tercel_tensor tensor{};
};

inline Values values_of(const tercel_tensor& tensor) {
  const std::span values(static_cast<const float*>(tensor.data), tensor.size / sizeof(float));
  return {values.begin(), values.end()};
}

inline Values output_of(const Context& context, size_t index = 0) {
  tercel_tensor y{};
  EXPECT_OK(tercel_view_output(context, index, &y));
  return values_of(y);
}

inline Values run(const Context& context, const tercel_tensor* x) {
  EXPECT_OK(tercel_set_input(context, 0, x));
  EXPECT_OK(tercel_compute(context));
  return output_of(context);
}

using Texts = std::vector<std::string>;

inline void append_text(void* texts, const char* text) {
  static_cast<Texts*>(texts)->emplace_back(text);
}

}  // namespace tercel::c_calls
