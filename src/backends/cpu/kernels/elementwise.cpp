// A chain of elementwise nodes is interpreted over blocks that stay in L1: each instruction is one
// vectorised loop, so the cost of interpreting is shared by hundreds of elements. Cheap nodes in a
// row make one instruction.

#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/arithmetic.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/strided_copy.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {
namespace {

// A dozen blocks of floats fit in a 32 KB L1 beside the operands that stream through.
constexpr int64_t block_elements = 512;

/// A value from outside the chain.
struct Operand {
  Place place;
  Strides outer_strides;
  int64_t row_stride;
  int64_t column_stride;
  int64_t element_bytes;
};

/// A loop, or else steps. Slots number the chain's operands first, and then its nodes.
struct Instruction {
  ElementLoop loop;
  std::array<int, 3> operands;
  int result;
  double alpha;
  double beta;
  std::vector<ArithmeticStep> steps;
};

/// What a worker has in an operand's block.
struct Gathered {
  const std::byte* from;
  int64_t count;
};

/// The result is [outer..., rows, columns], and a block is whole rows or a piece of one.
struct Chain {
  std::vector<Operand> operands;
  std::vector<Instruction> instructions;
  std::vector<int64_t> block_offsets;  // of each slot, in a worker's scratch
  Place result;
  int64_t result_bytes;
  Shape outer;
  int64_t rows;
  int64_t columns;
  int64_t block_rows;
  int64_t block_columns;
  Scratch scratch;
  const Routines* routines;

  int64_t blocks_down() const { return ceil_div(rows, block_rows); }
  int64_t blocks_across() const { return ceil_div(columns, block_columns); }

  void run(const Frame& frame, Range blocks, int worker) const {
    auto* memory = frame.at<std::byte>(scratch, worker);
    auto* slots = reinterpret_cast<const void**>(memory);
    auto* gathered = reinterpret_cast<Gathered*>(slots + block_offsets.size());
    for (size_t i = 0; i < block_offsets.size(); ++i) slots[i] = memory + block_offsets[i];
    std::fill_n(gathered, operands.size(), Gathered{});

    int64_t column = blocks.first % blocks_across() * block_columns;
    int64_t row = blocks.first / blocks_across() % blocks_down() * block_rows;
    int64_t matrix = blocks.first / blocks_across() / blocks_down();
    for (int64_t block = blocks.first; block < blocks.last; ++block) {
      const int64_t height = std::min(block_rows, rows - row);
      const int64_t width = std::min(block_columns, columns - column);
      for (size_t i = 0; i < operands.size(); ++i) {
        const Operand& operand = operands[i];
        const int64_t offset = offset_of(matrix, outer, operand.outer_strides) +
                               row * operand.row_stride + column * operand.column_stride;
        slots[i] =
            fetch(operand, frame.at<std::byte>(operand.place) + offset * operand.element_bytes,
                  height, width, gathered[i], memory + block_offsets[i]);
      }
      const int64_t first = (matrix * rows + row) * columns + column;
      slots[block_offsets.size() - 1] = frame.at<std::byte>(result) + first * result_bytes;
      execute(slots, height * width);

      column += block_columns;
      if (column < columns) continue;
      column = 0;
      row += block_rows;
      if (row < rows) continue;
      row = 0;
      ++matrix;
    }
  }

  // What is broadcast comes from the same address block after block, and is gathered only once.
  const std::byte* fetch(const Operand& operand, const std::byte* from, int64_t height,
                         int64_t width, Gathered& gathered, std::byte* block) const {
    if (operand.column_stride == 1 && (height == 1 || operand.row_stride == width)) return from;
    if (gathered.from == from && gathered.count >= height * width) return block;
    copy_matrix(from, block, {height, width, operand.row_stride, operand.column_stride, width, 1},
                operand.element_bytes, *routines);
    gathered = {from, height * width};
    return block;
  }

  void execute(const void* const* slots, int64_t count) const {
    for (const auto& [loop, from, to, alpha, beta, steps] : instructions) {
      if (loop == nullptr) {
        routines->run_arithmetic(steps, slots, count);
      } else {
        loop({{slots[from[0]], slots[from[1]], slots[from[2]]},
              const_cast<void*>(slots[to]),
              count,
              alpha,
              beta});
      }
    }
  }
};

ElementLoop loop_for(const Tensor& x, const Routines& routines) {
  if (is<kind::Cast>(x) && as<kind::Cast>(x)->keeps_bits) return reference::element_loop(x);
  if (const ElementLoop loop = routines.element_loop(x)) return loop;
  if (const ElementLoop loop = routines.conversion_loop(x)) return loop;
  return reference::element_loop(x);
}

int index_in(const std::vector<Tensor>& list, const Tensor& x) {
  return static_cast<int>(
      std::ranges::find_if(list, [&](const Tensor& item) { return same(item, x); }) - list.begin());
}

/// The operands from outside the chain, and then its nodes.
std::vector<Tensor> slot_values(const Group& group) {
  std::vector<Tensor> values;
  for (const Tensor& x : group.nodes) {
    for (const Tensor& input : inputs_of(x)) {
      const bool is_new = index_in(values, input) == std::ssize(values);
      if (is_new && index_in(group.nodes, input) == std::ssize(group.nodes))
        values.push_back(input);
    }
  }
  values.insert(values.end(), group.nodes.begin(), group.nodes.end());
  return values;
}

std::vector<ChainNode> chain_nodes(const Group& group, const std::vector<Tensor>& values) {
  std::vector<ChainNode> nodes;
  nodes.reserve(group.nodes.size());
  for (const Tensor& x : group.nodes) {
    nodes.push_back({.tensor = x, .result = index_in(values, x)});
    for (size_t i = 0; i < inputs_of(x).size(); ++i) {
      nodes.back().operands.at(i) = index_in(values, input_of(x, i));
    }
  }
  return nodes;
}

std::vector<Instruction> instructions_for(std::span<const ChainNode> nodes,
                                          const Routines& routines) {
  std::vector<Instruction> instructions;
  while (!nodes.empty()) {
    const size_t cheap =
        std::ranges::find_if_not(nodes, is_arithmetic, &ChainNode::tensor) - nodes.begin();
    if (cheap > 1) {
      instructions.push_back({.steps = arithmetic_steps(nodes, cheap)});
    } else {
      const auto& [x, operands, result] = nodes.front();
      const auto* unary = as<kind::Unary>(x);
      instructions.push_back({loop_for(x, routines), operands, result,
                              unary != nullptr ? unary->alpha : 0,
                              unary != nullptr ? unary->beta : 0});
    }
    nodes = nodes.subspan(std::max<size_t>(cheap, 1));
  }
  return instructions;
}

bool covers(const Layout& layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] == 0) return false;
  }
  return true;
}

/// The result follows the layout of the first whole operand, so a channels-last image stays one.
Axes result_order(const PlanBuilder& builder, std::span<const Tensor> operands,
                  const Shape& shape) {
  for (const Tensor& operand : operands) {
    const Layout layout = builder.view(operand).layout.broadcast(shape);
    if (!is_constant(operand) && covers(layout)) return layout.order();
  }
  return axis_range(0, shape.size());
}

/// Gives each slot a block. One that is no longer needed is used again, to keep the chain in L1.
/// Returns the bytes of scratch.
int64_t assign_blocks(Chain& chain, const std::vector<Tensor>& values,
                      std::span<const ChainNode> nodes) {
  int64_t widest = 1;
  for (const Tensor& x : values) widest = std::max(widest, size_of(x.dtype()));
  const int64_t block_bytes =
      round_up(chain.block_rows * chain.block_columns * widest, cache_line_bytes);
  int64_t end =
      round_up(std::ssize(values) * int64_t{sizeof(void*) + sizeof(Gathered)}, cache_line_bytes);

  const int operand_count = static_cast<int>(chain.operands.size());
  std::vector<int> last_use(values.size());
  for (const ChainNode& node : nodes) {
    for (const int from : node.operands) last_use[from] = node.result;
  }
  std::vector<int64_t> free;
  for (int slot = 0; slot < std::ssize(values); ++slot) {
    if (free.empty()) free.push_back(std::exchange(end, end + block_bytes));
    chain.block_offsets.push_back(free.back());
    free.pop_back();
    for (int done = operand_count; done < slot; ++done) {
      if (last_use[done] == slot) free.push_back(chain.block_offsets[done]);
    }
  }
  return end;
}

}  // namespace

void lower_elementwise(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const std::vector<Tensor> values = slot_values(group);
  const std::span<const Tensor> operands(values.data(), values.size() - group.nodes.size());
  const Axes order = result_order(builder, operands, x.shape());

  Step step(builder);
  Chain chain{.result_bytes = size_of(x.dtype()), .routines = &builder.routines()};
  std::vector<Layout> layouts;
  for (const Tensor& operand : operands) {
    View view = builder.view(operand);
    view.layout = view.layout.broadcast(x.shape());
    // An operand that lies across the result is transposed first, by a kernel made for that.
    const Layout walked = collapsed(view.layout.permuted(order));
    if (covers(walked) && walked.rank() > 1 && std::abs(walked.strides.back()) >= 16) {
      view = builder.dense(view, order);
    }
    layouts.push_back(view.layout.permuted(order));
    chain.operands.push_back({.place = step.read(view), .element_bytes = size_of(view.dtype)});
  }
  chain.result = step.write(builder.result(x, order));

  collapse(layouts);
  const int outer_rank = std::max(layouts[0].rank() - 2, 0);
  for (size_t i = 0; i < layouts.size(); ++i) {
    while (layouts[i].rank() < 2) {
      layouts[i].shape.insert(0, 1);
      layouts[i].strides.insert(0, 0);
    }
    chain.operands[i].outer_strides = layouts[i].strides.range(0, outer_rank);
    chain.operands[i].row_stride = layouts[i].strides[outer_rank];
    chain.operands[i].column_stride = layouts[i].strides.back();
  }
  chain.outer = layouts[0].shape.range(0, outer_rank);
  chain.rows = layouts[0].shape[outer_rank];
  chain.columns = layouts[0].shape.back();
  chain.block_columns = chain.columns <= 2 * block_elements ? chain.columns : block_elements;
  // Long rows with gaps between them are better read where they are, one at a time, than gathered.
  const bool has_gaps = std::ranges::any_of(chain.operands, [&](const Operand& operand) {
    return operand.column_stride == 1 && operand.row_stride > chain.columns;
  });
  chain.block_rows = has_gaps && chain.columns >= block_elements / 2
                         ? 1
                         : std::clamp<int64_t>(block_elements / chain.columns, 1, chain.rows);

  const std::vector<ChainNode> nodes = chain_nodes(group, values);
  chain.instructions = instructions_for(nodes, builder.routines());

  const Split split(builder.threads(),
                    element_count(chain.outer) * chain.blocks_down() * chain.blocks_across(),
                    20 + chain.block_rows * chain.block_columns * std::ssize(values) / 6);
  chain.scratch = step.scratch<std::byte>(assign_blocks(chain, values, nodes), split.workers);
  step.emit("elementwise", x.size() * std::ssize(group.nodes),
            [chain = std::move(chain), split](const Frame& frame) {
              split.run([&](Range blocks, int worker) { chain.run(frame, blocks, worker); });
            });
}

}  // namespace tercel::cpu
