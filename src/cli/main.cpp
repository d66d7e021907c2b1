#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/serve.h"
#include "cli/text.h"
#include "cli/wasm/wasm.h"
#include "tercel/fork.h"

namespace tercel::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr int exit_difference = 3;

void add_picture_flags(CLI::App& command, PictureFlags& flags) {
  command.option_defaults()->group(
      "Pictures (resized, cropped, then (pixel * scale - mean) / std)");
  command.add_option("--resize", flags.resize, "Shorter side, or HxW (default: the input's size)")
      ->type_name("SIZE");
  command.add_option("--crop", flags.crop, "Keep a central square, or HxW")->type_name("SIZE");
  command.add_option("--scale", flags.scale, "Default: 1/255 for a float input, otherwise 1")
      ->type_name("X");
  command.add_option("--mean", flags.mean, "One value, or one a channel: 0.485,0.456,0.406")
      ->type_name("X")
      ->delimiter(',');
  command.add_option("--std", flags.deviation, "Likewise: 0.229,0.224,0.225")
      ->type_name("X")
      ->delimiter(',');
  command.add_flag("--bgr", flags.bgr, "Put blue first; --mean and --std follow that order");
  command.add_option("--layout", flags.layout, "The input's axes (default: told from its shape)")
      ->type_name("L")
      ->transform(CLI::IsMember({"nchw", "nhwc", "chw", "hwc", "nhw", "hw"}, CLI::ignore_case));
}

CLI::App& add_model_command(CLI::App& app, const std::string& name, const std::string& description,
                            ModelFlags& flags) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("MODEL", flags.model, "A model file, or a folder that holds one")
      ->type_name("")
      ->required();
  command
      .add_option("-i,--input", flags.inputs.files,
                  "A .npy, .npz, PNG or JPEG file. Without NAME=, a .npz\n"
                  "gives inputs by name, and any other file the only input")
      ->type_name("NAME=FILE");
  add_load_flags(command, flags.loading);
  add_session_flags(command, flags.session);
  command
      .add_option("--fork-table", flags.fork_table, "As --fork, and keep what is measured there")
      ->type_name("FILE");
  add_picture_flags(command, flags.inputs.picture);
  command.option_defaults()->group("Options");
  return command;
}

void add_shape_flags(CLI::App& command, InputFlags& flags) {
  command.add_option("--shape", flags.shapes, "The shape of an input that no file gives")
      ->type_name("NAME=1x3x8x8");
  command.add_option("--batch", flags.batch, "The extent of each input's open first axis")
      ->type_name("N")
      ->check(at_least(1));
}

void on_parse(CLI::App& command, ModelFlags& flags, const std::function<void()>& work) {
  command.callback([&flags, work] {
    const std::optional<std::string>& table = flags.fork_table;
    flags.session.fork |= table.has_value();
    if (table && std::filesystem::exists(*table)) load_fork_table(*table);
    work();
    if (table) save_fork_table(*table);
  });
}

void add_run(CLI::App& app, RunFlags& flags) {
  CLI::App& command = add_model_command(app, "run", "Run a model and show its outputs", flags);
  command.add_option("-o,--output", flags.output, "Save the outputs")->type_name("OUT.npz");
  CLI::Option* labels =
      command.add_option("--labels", flags.labels, "Show the top classes; one label a line")
          ->type_name("FILE");
  command.add_option("--top", flags.top, "How many classes to show (default: 5)")
      ->type_name("N")
      ->check(at_least(1))
      ->needs(labels);
  command.add_flag("--softmax", flags.softmax, "Show scores as probabilities")->needs(labels);
  command.footer(
      "Examples:\n"
      "  tercel run model.onnx -i tokens=tokens.npy -i mask=mask.npy -o out.npz\n"
      "  tercel run resnet.onnx -i cat.jpg --labels classes.txt --resize 256 \\\n"
      "    --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
  on_parse(command, flags, [&] { run(flags); });
}

void add_inspect(CLI::App& app, InspectFlags& flags) {
  CLI::App& command =
      add_model_command(app, "inspect", "Show what a model holds, and how it will run", flags);
  add_shape_flags(command, flags.inputs);
  command.add_option("--graph", flags.graph, "Draw the file's operators, as .dot or .svg")
      ->type_name("FILE");
  command.add_option("--optimized-graph", flags.optimized_graph, "Draw the kernels likewise")
      ->type_name("FILE");
  command.add_flag("--json", flags.json, "Print JSON");
  command.footer("Example:\n  tercel inspect model.onnx --batch 8 --optimized-graph plan.svg");
  on_parse(command, flags, [&] { inspect(flags); });
}

void add_bench(CLI::App& app, BenchFlags& flags) {
  CLI::App& command =
      add_model_command(app, "bench", "Time a model, on your inputs or made-up ones", flags);
  add_shape_flags(command, flags.inputs);
  CLI::Option* seconds =
      command.add_option("--seconds", flags.seconds, "How long to measure (default: 1)")
          ->type_name("S")
          ->check(at_least(0.0));
  command.add_option("--runs", flags.runs, "How many runs to measure instead")
      ->type_name("N")
      ->check(at_least(1))
      ->excludes(seconds);
  command.add_option("--warmup", flags.warmup_runs, "Untimed runs (default: 0.2 seconds of them)")
      ->type_name("N")
      ->check(at_least(0));
  CLI::Option* profile =
      command.add_flag("--profile", flags.profile, "Then time each kernel, for as long again");
  command.add_flag("--compare", flags.compare, "Time every backend, side by side")
      ->excludes(profile)
      ->excludes("--backend");
  command.add_flag("--json", flags.json, "Print JSON");
  command.footer("Example:\n  tercel bench model.onnx --shape tokens=8x128 --threads 1 --profile");
  on_parse(command, flags, [&] { flags.compare ? compare_backends(flags) : bench(flags); });
}

void add_check(CLI::App& app, CheckFlags& flags, bool& matches) {
  CLI::App& command = add_model_command(
      app, "check", "Compare a model's optimized results with the reference evaluator's", flags);
  add_shape_flags(command, flags.inputs);
  command.add_flag("--json", flags.json, "Print JSON");
  command.footer(
      "On a difference it names the first node that differs and the cause, and exits with 3.\n"
      "Example:\n  tercel check model.onnx -i inputs.npz");
  on_parse(command, flags, [&] { matches = check(flags); });
}

void add_wasm(CLI::App& app, WasmFlags& flags, int& status) {
  CLI::App& command = *app.add_subcommand("wasm", "Run a WebAssembly program that uses wasi-nn");
  command.add_option("GUEST", flags.guest, "A wasm32-wasi program; its arguments follow --")
      ->type_name("")
      ->required();
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* form,
                            const char* description) {
    command.add_option(name, list, description)->type_name(form)->allow_extra_args(false);
  };
  add_list("--dir", flags.folders, "DIR", "Let it read and write a folder; HOST::GUEST renames it");
  add_list("--model", flags.models, "NAME=PATH", "A model that it may load by name");
  add_list("--env", flags.variables, "NAME=VALUE", "A variable of its environment");

  wasi_nn::Options& host = flags.host;
  command.option_defaults()->group("Device");
  command.add_option("--device", host.device, "For the named models (default: cpu)")
      ->type_name("D");
  command.add_option("--backend", host.backend, "Likewise (default: native)")->type_name("B");
  command.add_option("--threads", host.threads, "Default: one for each usable processor")
      ->type_name("N")
      ->check(at_least(1));
  command.add_flag_callback(
      "--no-gpu", [&] { host.allow_gpu = false; }, "Keep the guest's own models on the CPU");

  command.option_defaults()->group("What the guest may hold")->always_capture_default();
  command.add_option("--max-graphs", host.limits.graphs)->type_name("N")->check(at_least(0));
  command.add_option("--max-contexts", host.limits.contexts)->type_name("N")->check(at_least(0));
  command.add_option("--max-bytes", host.limits.bytes, "Of models and tensors, such as 512MiB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("SIZE");
  command.footer(
      "It exits as the guest does, or with 134 if that traps.\n"
      "Example:\n  tercel wasm classify.wasm --dir . --model digits=model.onnx -- "
      "seven.png digits");
  command.callback([&] { status = run_wasm(flags); });
}

int report_error(std::string_view message, int exit_status) {
  std::fflush(stdout);
  std::fputs(fmt::format("error: {}\n", one_line(message)).c_str(), stderr);
  return exit_status;
}

int dispatch(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "serve") become_server(argv + 1);

  RunFlags run_flags;
  InspectFlags inspect_flags;
  BenchFlags bench_flags;
  CheckFlags check_flags;
  WasmFlags wasm_flags;
  bool matches = true;
  int status = 0;

  // CLI11 would take an argument such as "[a,b]" for a list.
  if (argc > 1 && std::string_view(argv[1]) == "wasm") {
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    wasm_flags.arguments.assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
  }

  CLI::App app("Tercel runs neural networks.", "tercel");
  app.set_version_flag("--version", "tercel " TERCEL_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  add_run(app, run_flags);
  add_inspect(app, inspect_flags);
  add_bench(app, bench_flags);
  add_check(app, check_flags, matches);
  add_wasm(app, wasm_flags, status);
  app.add_subcommand("serve", "Serve models over HTTP and gRPC");
  app.add_subcommand("devices", "List the devices and backends that start on this machine")
      ->callback(list_devices);
  app.add_subcommand("operators", "List the operators that Tercel has, in Markdown")
      ->callback(list_operators);
  app.footer("`tercel SUBCOMMAND --help` lists a subcommand's options.");

  // CLI11 would list all the arguments as unexpected, and not say why.
  const auto is_named = [&](const CLI::App* command) { return command->check_name(argv[1]); };
  if (argc > 1 && argv[1][0] != '-' && app.get_subcommands(is_named).empty()) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    return report_error(fmt::format("there is no subcommand {:?}; there are {}",
                                    std::string_view(argv[1]), listed(names)),
                        exit_usage);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return report_error(fmt::format("{}; see --help", error.what()), exit_usage);
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stdout);
    return report_error("a subcommand is required", exit_usage);
  }
  if (std::fflush(stdout) != 0) return report_error("cannot write to stdout", exit_failure);
  return matches ? status : exit_difference;
}

}  // namespace
}  // namespace tercel::cli

int main(int argc, char** argv) {
  try {
    return tercel::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    return tercel::cli::report_error(error.what(), tercel::cli::exit_failure);
  }
}
