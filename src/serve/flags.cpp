#include "serve/flags.h"

#include "cli/flags.h"
#include "serve/failure.h"
#include "serve/text.h"

namespace tercel::serve {
namespace {

using cli::at_least;
using std::chrono::microseconds;

constexpr int exit_usage = 2;

// A year, which no clock overflows on.
constexpr double most_seconds = 365.0 * 24 * 3600;

microseconds from_seconds(double seconds) { return microseconds(std::llround(seconds * 1e6)); }

void add_seconds(CLI::App& app, const std::string& name, microseconds& value, double least,
                 const std::string& help) {
  app.add_option_function<double>(
         name,
         [&value, name, least](double seconds) {
           if (!(seconds >= least && seconds <= most_seconds)) {
             throw CLI::ValidationError(name,
                                        fmt::format("expected {} to {}", least, most_seconds));
           }
           value = from_seconds(seconds);
         },
         fmt::format("{} (default: {})", help, value / std::chrono::seconds(1)))
      ->type_name("S");
}

void add_count(CLI::App& app, const std::string& name, size_t& value, const std::string& help) {
  app.add_option(name, value, fmt::format("{} (default: {})", help, value))
      ->type_name("N")
      ->check(at_least(1));
}

void add_size(CLI::App& app, const std::string& name, size_t& value, const std::string& help) {
  app.add_option(name, value, fmt::format("{} (default: {}MiB)", help, value >> 20))
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(true).description(""));
}

/// Numbers by model, from flags such as "32" and "encoder=8". The empty name is for any other.
template <class Number>
void add_per_model(CLI::App& app, const std::string& name, const std::string& unit, Number least,
                   std::map<std::string, Number>& values, const std::string& help) {
  const auto store = [&values, name, least](const std::vector<std::string>& flags) {
    for (const std::string& flag : flags) {
      const size_t equals = flag.rfind('=');
      const bool has_name = equals != std::string::npos;
      Number& value = values[has_name ? flag.substr(0, equals) : ""];
      constexpr Number most = 1'000'000;
      if (!CLI::detail::lexical_cast(has_name ? flag.substr(equals + 1) : flag, value) ||
          !(value >= least && value <= most)) {
        throw CLI::ValidationError(
            name, fmt::format("expected {} to {}, received {}", least, most, flag));
      }
    }
  };
  app.add_option_function<std::vector<std::string>>(name, store, help)
      ->type_name("[MODEL=]" + unit)
      ->allow_extra_args(false);
}

struct BatchFlags {
  std::map<std::string, int64_t> largest;
  std::map<std::string, double> wait_ms;

  std::map<std::string, Batching> by_model() {
    largest.try_emplace("", 1);
    wait_ms.try_emplace("", 0);
    for (const auto& [name, wait] : wait_ms) largest.try_emplace(name, largest[""]);
    std::map<std::string, Batching> batching;
    for (const auto& [name, rows] : largest)
      batching[name] = {rows, from_seconds(wait_ms[wait_ms.contains(name) ? name : ""] / 1000)};
    return batching;
  }
};

void add_address_flags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Addresses");
  app.add_option("--host", settings.host, "Default: 127.0.0.1; 0.0.0.0 is every network")
      ->type_name("IP");
  app.add_option("--http-port", settings.http_port, "Default: 8000; with 0, any free one")
      ->type_name("N");
  app.add_option("--grpc-port", settings.grpc_port, "Default: 8001; likewise")->type_name("N");
  app.add_flag_callback("--no-grpc", [&] { settings.grpc = false; }, "Serve HTTP alone");
  app.add_option("--allow-host", settings.allowed_hosts, "A name that HTTP clients may use")
      ->type_name("NAME")
      ->allow_extra_args(false);
}

void add_limit_flags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Limits");
  add_size(app, "--max-request-size", settings.max_request_bytes, "Of one request");
  add_count(app, "--max-queue", settings.max_queue, "Waiting requests of each model");
  add_size(app, "--max-queue-size", settings.max_queue_bytes, "Of all waiting requests");
  add_count(app, "--max-connections", settings.max_connections, "Open at once");
  add_seconds(app, "--timeout", settings.timeout, 1e-3, "For a request to wait and run");
  add_seconds(app, "--client-timeout", settings.client_timeout, 1e-3,
              "To send a request, or read its answer");
  add_seconds(app, "--drain-timeout", settings.drain_timeout, 0, "To finish after SIGTERM");
}

}  // namespace

std::variant<Settings, int> parse_flags(int argc, char** argv) {
  Settings settings;
  BatchFlags batch;
  std::vector<std::string> paths;

  CLI::App app("Serve models over HTTP and gRPC, in the Open Inference Protocol.", "tercel serve");
  app.add_option("PATH", paths, "A model, or a folder of models")->type_name("")->required();
  cli::add_load_flags(app, settings.loading);
  add_seconds(app, "--poll", settings.poll, 0, "Between looks for changed files, or 0");
  add_address_flags(app, settings);
  app.option_defaults()->group("Batching");
  add_per_model<int64_t>(app, "--max-batch", "ROWS", 1, batch.largest,
                         "Join requests into runs of up to so many rows");
  add_per_model<double>(app, "--max-wait", "MS", 0, batch.wait_ms,
                        "How long a request waits for others (default: 0)");
  add_limit_flags(app, settings);
  cli::add_session_flags(app, settings.session);
  app.add_option("--workers", settings.workers, "Runs at once (default: one for each processor)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  app.footer("Example:\n  tercel serve models/ --max-batch encoder=32 --max-wait 2");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    log_line(fmt::format("error: {}; see --help", error.what()));
    return exit_usage;
  }
  settings.paths.assign(paths.begin(), paths.end());
  settings.batching = batch.by_model();
  return settings;
}

}  // namespace tercel::serve
