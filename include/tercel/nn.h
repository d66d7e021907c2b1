#pragma once

// Layers that hold their parameters, under PyTorch's names, layouts and initial distributions, so a
// state moves between the two as it is.

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tercel/compile.h"
#include "tercel/model.h"
#include "tercel/nn_functions.h"

namespace tercel::nn {

template <class T>
using Named = std::vector<std::pair<std::string, T>>;

/// Parameters, buffers and other modules, by name. A subclass adds them and overrides `forward`.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// A module that takes anything else has a function of its own for that.
  virtual Tensor forward(const Tensor& x) const;
  Tensor operator()(const Tensor& x) const { return forward(x); }

  /// Each replaces whatever has that name. Buffers are part of the state, but are not trained.
  Variable add_parameter(const std::string& name, const Variable& variable);
  Variable add_buffer(const std::string& name, const Variable& variable);
  void add_module(const std::string& name, std::shared_ptr<Module> module);
  void remove(const std::string& name);

  /// Makes a module and adds it.
  template <class Layer, class... Arguments>
  std::shared_ptr<Layer> add(const std::string& name, Arguments&&... arguments) {
    auto layer = std::make_shared<Layer>(std::forward<Arguments>(arguments)...);
    add_module(name, layer);
    return layer;
  }

  /// Its own parameter or buffer of that name, if it has one.
  std::optional<Variable> find(std::string_view name) const;
  bool has_buffer(std::string_view name) const;
  const Named<std::shared_ptr<Module>>& children() const { return children_; }

  /// Its own and its children's, under names such as "encoder.0.weight". A shared one comes once.
  Named<Variable> named_parameters() const;
  Named<Variable> named_buffers() const;
  std::vector<Variable> parameters() const;

  /// The values of all the parameters and buffers, a shared one under each of its names.
  NamedTensors state() const;
  /// Changes nothing unless every value fits. Unless `strict`, names may be missing or unknown.
  /// Floats are converted to the type that they replace.
  void load_state(const NamedTensors& state, bool strict = true) const;

  /// Takes all the parameters and buffers to a device. An optimizer's state follows at its next
  /// step.
  void move_to(std::string_view device) const;

  /// Whether dropout drops, and batch norm learns, here and in all the children. A compiled
  /// function is traced for each mode.
  void train(bool trains = true);
  void eval() { train(false); }
  bool is_training() const;

 protected:
  /// The value of its own parameter or buffer, or no tensor.
  Tensor get(std::string_view name) const;

 private:
  using List = Named<Variable> Module::*;

  void make_room(const std::string& name, const void* list);
  void collect(std::initializer_list<List> lists, const std::string& prefix,
               Named<Variable>& found) const;
  bool holds(const Module* module) const;

  Named<Variable> parameters_;
  Named<Variable> buffers_;
  Named<std::shared_ptr<Module>> children_;
  std::shared_ptr<bool> is_training_ = std::make_shared<bool>(true);
};

/// Where a layer's parameters are made.
struct Placement {
  DType dtype = DType::f32;
  std::string device = "cpu";
};

class Linear : public Module {
 public:
  Linear(int64_t inputs, int64_t outputs, bool bias = true, const Placement& placement = {});
  Tensor forward(const Tensor& x) const override;
};

/// `size` has an entry for each spatial axis.
class Conv : public Module {
 public:
  Conv(int64_t inputs, int64_t outputs, const Shape& size, const ConvOptions& options = {},
       bool bias = true, const Placement& placement = {});
  Tensor forward(const Tensor& x) const override;

 private:
  ConvOptions options_;
};

class ConvTranspose : public Module {
 public:
  ConvTranspose(int64_t inputs, int64_t outputs, const Shape& size, const ConvOptions& options = {},
                bool bias = true, const Placement& placement = {});
  Tensor forward(const Tensor& x) const override;

 private:
  ConvOptions options_;
};

class Embedding : public Module {
 public:
  Embedding(int64_t count, int64_t features, std::optional<int64_t> padding_index = {},
            const Placement& placement = {});
  Tensor forward(const Tensor& indices) const override;

 private:
  std::optional<int64_t> padding_index_;
};

struct NormOptions {
  std::optional<double> epsilon = {};  ///< The function's default unless given.
  bool weight = true;
  bool bias = true;
};

class LayerNorm : public Module {
 public:
  explicit LayerNorm(const Shape& shape, const NormOptions& options = {},
                     const Placement& placement = {});
  Tensor forward(const Tensor& x) const override;

 private:
  Shape shape_;
  double epsilon_;
};

/// It never has a bias.
class RMSNorm : public Module {
 public:
  explicit RMSNorm(const Shape& shape, const NormOptions& options = {},
                   const Placement& placement = {});
  Tensor forward(const Tensor& x) const override;

 private:
  Shape shape_;
  std::optional<double> epsilon_;
};

class GroupNorm : public Module {
 public:
  GroupNorm(int64_t groups, int64_t channels, const NormOptions& options = {},
            const Placement& placement = {});
  Tensor forward(const Tensor& x) const override;

 private:
  int64_t groups_;
  double epsilon_;
};

/// For any number of spatial axes. In training it uses the batch's moments, and moves its running
/// ones towards them by `momentum`.
class BatchNorm : public Module {
 public:
  explicit BatchNorm(int64_t channels, const NormOptions& options = {}, double momentum = 0.1,
                     const Placement& placement = {});
  Tensor forward(const Tensor& x) const override;

 private:
  double epsilon_;
  double momentum_;
};

/// Over [batch, positions, features]. A mask broadcasts to [batch, heads, queries, keys].
class MultiHeadAttention : public Module {
 public:
  MultiHeadAttention(int64_t features, int64_t heads, double dropout = 0, bool bias = true,
                     const Placement& placement = {});
  Tensor forward(const Tensor& x) const override { return attend(x, x, x); }
  Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
                const Tensor& mask = {}, bool causal = false) const;

 private:
  int64_t heads_;
  double dropout_;
};

class Dropout : public Module {
 public:
  explicit Dropout(double ratio = 0.5);
  Tensor forward(const Tensor& x) const override;

 private:
  double ratio_;
};

/// A function without parameters, such as `relu`, as a module.
class Function : public Module {
 public:
  explicit Function(std::function<Tensor(const Tensor&)> function)
      : function_(std::move(function)) {}
  Tensor forward(const Tensor& x) const override { return function_(x); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

/// Runs its children in order. Those that are appended are named "0", "1", ...
class Sequential : public Module {
 public:
  Tensor forward(const Tensor& x) const override;

  template <class Layer, class... Arguments>
  Sequential& append(Arguments&&... arguments) {
    add<Layer>(std::to_string(children().size()), std::forward<Arguments>(arguments)...);
    return *this;
  }
};

}  // namespace tercel::nn
