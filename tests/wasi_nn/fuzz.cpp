// Calls the wasi-nn host with seeded arguments, most of which are nearly right, under
// AddressSanitizer. The guest's memory is a heap block of its exact size, which keeps moving.
//
//   tercel_wasi_nn_fuzz SEED CALLS [overrun]
//
// With "overrun", the host is told of one byte more than there is, which the sanitizer must notice.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <random>
#include <set>

#include "support/onnx_writer.h"
#include "tercel/wasi_nn.h"

namespace tercel::wasi_nn {
namespace {

using Words = std::vector<uint32_t>;

constexpr Resources limits{.graphs = 4, .contexts = 6, .bytes = 256 << 10};

void expect(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(fmt::format("it does not hold that {}", promise));
}

/// A model, and what its first input takes.
struct Subject {
  std::string file;
  uint32_t tensor_type;
  size_t rank;
};

/// Inputs that are copied, converted and scalar, and outputs that grow or hold strings. None has
/// weights, which would raise the limit on bytes.
std::vector<Subject> subjects() {
  using namespace onnx_writer;
  const auto unary = [](const std::string& operation, int type, const Names& axes,
                        const Bytes& more = {}) {
    return model(input("x", type, axes) + node(operation, {"x"}, {"y"}, more) + output("y"));
  };
  return {
      {unary("Relu", float32, {"n", "2"}), 1, 2},
      {unary("Neg", int8, {"n"}), 4, 1},
      {unary("Not", boolean, {}), 3, 0},
      {unary("ConstantOfShape", int64, {"n"}), 5, 1},
      {unary("Cast", float32, {"n"}, attribute("to", 2, integer_field(3, string))), 1, 1},
      {model(input("x", int64, {"n"}) + input("i", int64, {"m"}) +
             node("Gather", {"x", "i"}, {"y"}) + output("y") + output("x")),
       5, 1},
  };
}

class Fuzzer {
 public:
  Fuzzer(uint32_t seed, bool overruns) : random_(seed), overruns_(overruns), host_(options()) {}

  void call_once() {
    // Growth moves a real memory too, so whatever the host kept of the old one would be noticed.
    memory_ = std::vector<std::byte>(1024 + below(64));
    free_ = below(4);
    is_wild_ = false;
    // The last three imports make a round.
    const size_t position = one_in(4) ? below(imports().size()) : imports().size() - 1 - below(3);
    const std::string_view name = imports()[position].name;
    const Words arguments = arguments_for(name);

    const std::vector<std::byte> before = memory_;
    const Errno code = call(position, arguments);
    ++counts_[{name, code}];
    expect(code != Errno::success || !is_wild_ || overruns_, "a range outside memory is refused");
    const Resources held = host_.held();
    expect(held.graphs <= limits.graphs && held.contexts <= limits.contexts &&
               held.bytes <= limits.bytes,
           "the guest keeps within its limits");
    if (code == Errno::success) {
      follow(name, arguments);
    } else {
      if (name == "get_output" && code == Errno::too_large)
        std::copy_n(&before[arguments.back()], 4, &memory_[arguments.back()]);
      expect(memory_ == before, "a failure writes nothing but the size of an output");
    }
    expect(held.graphs == std::ssize(graphs_) && held.contexts == std::ssize(contexts_),
           "the host holds what it gave handles for");
  }

  void finish() {
    std::set<Errno> codes;
    for (const auto& [outcome, count] : counts_) {
      fmt::print("{:>8} {}: {}\n", count, outcome.first, name_of(outcome.second));
      codes.insert(outcome.second);
    }
    expect(codes.size() == 7, "each errno comes up, but for missing_memory and busy");
    for (const Import& import : imports())
      expect(counts_.contains({import.name, Errno::success}), "each import succeeds at times");
  }

 private:
  Options options() const {
    Options options{.threads = 1, .allow_gpu = false, .limits = limits, .log = [](auto) {}};
    for (size_t i = 0; i < subjects_.size(); ++i)
      options.models.add(std::to_string(i), onnx_writer::load_bytes(subjects_[i].file));
    return options;
  }

  Errno call(size_t position, const Words& arguments) {
    return host_.call(position, arguments,
                      std::span(memory_.data(), memory_.size() + (overruns_ ? 1 : 0)));
  }

  void follow(std::string_view name, const Words& arguments) {
    if (name == "unload") {
      std::erase(graphs_, arguments[0]);
    } else if (name == "finalize_execution_context") {
      std::erase(contexts_, arguments[0]);
    } else if (name.starts_with("load") || name == "init_execution_context") {
      Words& handles = name.starts_with("load") ? graphs_ : contexts_;
      std::memcpy(&handles.emplace_back(), &memory_[arguments.back()], 4);
      subject_of_[handles.back()] = name.starts_with("load") ? subject_ : subject_of_[arguments[0]];
    }
  }

  uint32_t below(size_t bound) { return random_() % bound; }
  bool one_in(size_t odds) { return below(odds) == 0; }

  /// Now and then, a number that breaks careless arithmetic.
  uint32_t mostly(uint32_t value) {
    if (!one_in(16)) return value;
    const auto size = static_cast<uint32_t>(memory_.size());
    const std::array<uint32_t, 8> edges{
        0, value, size, -value, 1U << 29, 1U << 30, 1U << 31, static_cast<uint32_t>(random_())};
    return edges[below(edges.size())] + below(5) - 2;
  }

  uint32_t handle_among(const Words& handles) {
    return mostly(handles.empty() ? 1 : handles[below(handles.size())]);
  }

  /// Writes bytes, at times against the end of memory or over it, and gives a pointer.
  uint32_t place(std::string_view bytes) {
    uint32_t start = std::exchange(free_, free_ + bytes.size());
    if (one_in(12)) start = memory_.size() - bytes.size() + below(2);
    const size_t count = std::min(bytes.size(), memory_.size() - start);
    std::ranges::copy(std::as_bytes(std::span(bytes).first(count)), memory_.begin() + start);
    return mostly(start);
  }

  uint32_t pointer_to(std::string_view bytes) {
    const uint32_t pointer = place(bytes);
    is_wild_ |= uint64_t{pointer} + bytes.size() > memory_.size();
    return pointer;
  }

  /// A pointer and a count.
  Words slice_of(std::string_view bytes, uint32_t element_size = 1) {
    const Words slice{place(bytes), mostly(bytes.size() / element_size)};
    is_wild_ |= slice[0] + uint64_t{slice[1]} * element_size > memory_.size();
    return slice;
  }

  static Words joined(std::initializer_list<Words> parts) {
    Words words;
    for (const Words& part : parts) words.insert(words.end(), part.begin(), part.end());
    return words;
  }

  std::string blob_list() {
    std::string model = subjects_[subject_].file;
    if (one_in(4)) model[below(model.size())] = static_cast<char>(random_());
    return onnx_writer::raw(slice_of(model));
  }

  std::string tensor_for(const Subject& subject) {
    constexpr std::array<uint32_t, 6> sizes{2, 4, 8, 1, 4, 8};
    const uint32_t type = one_in(4) ? below(sizes.size()) : subject.tensor_type;
    Words extents(one_in(4) ? below(3) : subject.rank);
    size_t size = sizes[type];
    for (uint32_t& extent : extents) size *= extent = below(3);
    for (uint32_t& extent : extents) extent = mostly(extent);
    std::string data(size, '\0');
    for (size_t i = 0; i < size; ++i) data[i] = static_cast<char>(one_in(8) ? random_() : 0);
    const uint32_t padding = random_() << 8;
    return onnx_writer::raw(
        joined({slice_of(onnx_writer::raw(extents), 4), {mostly(type) ^ padding}, slice_of(data)}));
  }

  Words arguments_for(std::string_view name) {
    subject_ = below(subjects_.size());
    const auto result = [&] { return Words{pointer_to("four")}; };
    const auto model_name = [&] { return slice_of(one_in(8) ? "none" : std::to_string(subject_)); };
    const auto index = [&] { return mostly(one_in(4) ? 1 : 0); };
    if (name == "load") {
      const uint32_t encoding = one_in(4) ? below(8) : 1;
      return joined({slice_of(blob_list(), 8), {mostly(encoding), mostly(0)}, result()});
    }
    if (name == "load_by_name") return joined({model_name(), result()});
    if (name == "load_by_name_with_config") return joined({model_name(), slice_of("{}"), result()});
    if (name == "unload") return {handle_among(graphs_)};
    if (name == "init_execution_context") return joined({{handle_among(graphs_)}, result()});
    if (name == "set_input") {
      const uint32_t context = handle_among(contexts_);
      return {context, index(), pointer_to(tensor_for(subjects_[subject_of_[context]]))};
    }
    if (name == "get_output") {
      const std::string buffer(below(5) * 4 + below(2), '-');
      return joined({{handle_among(contexts_), index()}, slice_of(buffer), result()});
    }
    return {handle_among(contexts_)};
  }

  std::mt19937 random_;
  bool overruns_;
  std::vector<Subject> subjects_ = subjects();
  Host host_;
  Words graphs_;
  Words contexts_;
  std::map<uint32_t, size_t> subject_of_;  ///< By handle.
  std::map<std::pair<std::string_view, Errno>, int> counts_;

  std::vector<std::byte> memory_;
  uint32_t free_ = 0;
  size_t subject_ = 0;    ///< The one to load.
  bool is_wild_ = false;  ///< Whether the call has a range that leaves memory.
};

}  // namespace
}  // namespace tercel::wasi_nn

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: tercel_wasi_nn_fuzz SEED CALLS [overrun]");
  tercel::wasi_nn::Fuzzer fuzzer(std::stoul(argv[1]), argc > 3);
  for (int calls = std::stoi(argv[2]); calls > 0; --calls) fuzzer.call_once();
  fuzzer.finish();
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
