#include "formats/tensorflow/frames.h"

#include <algorithm>
#include <optional>

#include "formats/tensorflow/fields.h"

namespace tercel::tensorflow {
namespace {

struct Frame {
  std::vector<Port> initial;
  Piece body;
};

void make_identity(Operation& operation, Port source) {
  operation.type = "Identity";
  operation.inputs = {source};
}

void structure_loops(std::vector<Operation>& nodes) {
  std::map<std::string_view, Frame> frames;
  std::map<int, std::pair<Frame*, int>> variables;  // by the Merge that starts each round
  for (int node = 0; node < std::ssize(nodes); ++node) {
    Operation& merge = nodes[node];
    if (merge.type != "Merge" || merge.inputs.size() != 2) continue;
    if (nodes[merge.inputs[0].node].type == "NextIteration") std::ranges::reverse(merge.inputs);
    const Operation& enter = nodes[merge.inputs[0].node];
    if (enter.type != "Enter" || nodes[merge.inputs[1].node].type != "NextIteration") continue;
    Frame& frame = frames[enter.attribute("frame_name").text(field::attribute::s)];
    variables[node] = {&frame, static_cast<int>(frame.initial.size())};
    frame.initial.push_back(enter.input(0));
    frame.body.parameters.push_back({node});
    frame.body.results.push_back(merge.inputs[1]);
    merge.type = "_Arg";
    merge.inputs.clear();
  }

  const auto is_gate = [&](const Operation& gate) {
    return gate.type == "Switch" && variables.contains(gate.input(0).node) &&
           (nodes[gate.input(1).node].type == "LoopCond" ||
            !nodes[gate.input(1).node].pieces.empty());
  };
  for (Operation& exit : nodes) {
    if (exit.type != "Exit" || !is_gate(nodes[exit.input(0).node])) continue;
    const std::vector<Port>& gated = nodes[exit.input(0).node].inputs;
    const auto [frame, variable] = variables.at(gated[0].node);
    if (Operation& loop = nodes[gated[1].node]; loop.pieces.empty() && !frame->initial.empty()) {
      loop.pieces = {{nullptr, frame->body.parameters, {loop.input(0)}}, std::move(frame->body)};
      loop.type = "While";
      loop.inputs = std::exchange(frame->initial, {});
    }
    make_identity(exit, {gated[1].node, variable});
  }
  for (Operation& gate : nodes) {
    if (is_gate(gate)) make_identity(gate, gate.input(0));
  }
}

/// Each operation after all that it waits for. Those in a cycle are left out.
std::vector<int> in_running_order(const std::vector<Operation>& nodes) {
  std::vector<std::vector<int>> followers(nodes.size());
  std::vector<size_t> awaited;
  std::vector<int> order;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const Port input : nodes[node].inputs) followers[input.node].push_back(node);
    for (const int control : nodes[node].controls) followers[control].push_back(node);
    awaited.push_back(nodes[node].inputs.size() + nodes[node].controls.size());
    if (awaited.back() == 0) order.push_back(node);
  }
  for (size_t i = 0; i < order.size(); ++i) {
    for (const int follower : followers[order[i]]) {
      if (--awaited[follower] == 0) order.push_back(follower);
    }
  }
  return order;
}

/// The innermost branch that a value is computed in.
struct Branch {
  int depth = 0;  ///< 0 outside of all.
  Port predicate;
  bool is_true = false;
};

class Conditionals {
 public:
  explicit Conditionals(std::vector<Operation>& nodes)
      : nodes_(nodes), branches_(nodes.size()), copied_(nodes.size()) {}

  void visit(int node) {
    Operation& operation = nodes_[node];
    if (operation.type == "Switch")
      operation.inputs = {operation.input(0), original(operation.input(1))};
    if (operation.type == "Merge" && operation.inputs.size() == 2) make_conditional(operation);
    if (operation.type == "Identity") copied_[node] = original(operation.input(0));
    if (is_any_of(operation.type, {"Enter", "_Arg", "Switch"})) operation.is_inside_piece = true;
    if (operation.type == "Enter") return;

    const auto note = [&](const Branch& branch) {
      if (branch.depth > branches_[node].depth) branches_[node] = branch;
    };
    for (const Port input : operation.inputs) note(branch_of(input));
    // A constant joins a branch by waiting for something in it.
    for (const int control : operation.controls) note(branches_[control]);
    operation.is_inside_piece |= std::ranges::any_of(
        operation.inputs, [&](Port input) { return nodes_[input.node].is_inside_piece; });
  }

 private:
  Port original(Port port) const { return copied_[port.node].value_or(port); }

  Branch branch_of(Port port) const {
    const Operation& operation = nodes_[port.node];
    if (operation.type != "Switch") return branches_[port.node];
    return {branches_[port.node].depth + 1, operation.input(1), port.index == 1};
  }

  void make_conditional(Operation& merge) const {
    const Branch first = branch_of(merge.inputs[0]);
    const Branch second = branch_of(merge.inputs[1]);
    const bool are_opposite =
        first.predicate == second.predicate && first.is_true != second.is_true;
    if (first.depth == 0 || second.depth == 0 || !are_opposite) return;
    const size_t if_false = first.is_true ? 1 : 0;
    merge.pieces = {{.results = {merge.inputs[if_false]}},
                    {.results = {merge.inputs[1 - if_false]}}};
    merge.type = "If";
    merge.inputs = {first.predicate};
  }

  std::vector<Operation>& nodes_;
  std::vector<Branch> branches_;
  std::vector<std::optional<Port>> copied_;  // what each Identity stands for
};

}  // namespace

void structure_control_flow(Function& function) {
  bool has_switch = false;
  for (Operation& operation : function.nodes) {
    if (is_any_of(operation.type, {"RefSwitch", "RefMerge", "RefEnter"}))
      operation.type.remove_prefix(3);
    has_switch |= operation.type == "Switch";
  }
  if (!has_switch) return;
  structure_loops(function.nodes);
  Conditionals conditionals(function.nodes);
  for (const int node : in_running_order(function.nodes)) conditionals.visit(node);
}

}  // namespace tercel::tensorflow
