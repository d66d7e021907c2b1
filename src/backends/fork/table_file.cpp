// A table's file is text: a heading, a line for each entry, and the fingerprint of all that. The
// fields of a line, between tabs, are the key, the GPU's name and description, where the operands
// lay, the seconds on the CPU and on the GPU, and the operation.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "backends/fork/table.h"
#include "backends/gpu/devices.h"
#include "core/boundary.h"
#include "core/fail.h"
#include "core/file.h"
#include "core/replacement.h"
#include "core/text.h"

namespace tercel {
namespace {

constexpr std::string_view title = "Tercel's fork table, version ";
constexpr std::string_view version = "1\n";
constexpr size_t digits = 16;  // of half a fingerprint

std::string seal_of(std::string_view text) {
  return in_hex(Fingerprint::of_bytes(std::as_bytes(std::span(text)))) + '\n';
}

std::string as_field(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  return text;
}

/// Takes `text` up to the next `end`, and that too.
std::string_view take(std::string_view& text, char end) {
  const std::string_view field = text.substr(0, text.find(end));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

template <class T>
T number_in(std::string_view text, auto... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  require(error == std::errc() && end == text.end() && value >= 0 && std::isfinite(value),
          "it is damaged: {:?} is no key or time", text);
  return value;
}

void expect_hardware(std::string_view name, std::string_view description) {
  std::string here;
  try {
    const gpu::Device* device = gpu::device_named(name);
    require(device != nullptr && device->name() == name, "it is damaged: {:?} is no GPU", name);
    here = as_field(device->description());
  } catch (const Error& error) {
    fail(error.code(), "it was measured on {}, but {}", description, error.what());
  }
  if (here == description) return;
  fail(ErrorCode::no_device, "it was measured on {}, but {} is {}", description, name, here);
}

forking::Measurement parse_line(std::string_view line) {
  const std::string_view key = take(line, '\t');
  require(key.size() == 2 * digits, "it is damaged: {:?} is no key", key);
  const std::string_view device = take(line, '\t');
  expect_hardware(device, take(line, '\t'));
  const bool starts_on_device = take(line, '\t') == device;
  const auto cpu_seconds = number_in<double>(take(line, '\t'));
  const auto device_seconds = number_in<double>(take(line, '\t'));
  return {
      {number_in<uint64_t>(key.substr(digits), 16), number_in<uint64_t>(key.substr(0, digits), 16)},
      {std::string(device), printable(line), starts_on_device, cpu_seconds, device_seconds}};
}

std::vector<forking::Measurement> read_table(const File& file) {
  const auto read = [&](int64_t bytes) {
    std::string text(std::min(bytes, file.size()), '\0');
    file.read(0, std::as_writable_bytes(std::span(text)));
    return text;
  };
  require(read(std::ssize(title)) == title, "it is another kind of file");
  const std::string contents = read(file.size());
  std::string_view text = contents;
  require(text.substr(title.size()).starts_with(version), "it is of another version");
  const size_t sealed = text.size() - std::min(text.size(), 2 * digits + 1);
  require(text.substr(sealed) == seal_of(text.substr(0, sealed)),
          "it is damaged: its checksum does not match");
  text = text.substr(0, sealed);
  take(text, '\n');
  std::vector<forking::Measurement> measurements;
  while (!text.empty()) measurements.push_back(parse_line(take(text, '\n')));
  return measurements;
}

}  // namespace

void save_fork_table(const std::filesystem::path& path) {
  at_boundary([&] {
    std::string text = fmt::format("{}{}", title, version);
    for (const auto& [key, entry] : forking::all_measurements()) {
      text += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\n", in_hex(key), entry.device,
                          as_field(gpu::device_named(entry.device)->description()),
                          entry.starts_on_device ? entry.device : "cpu", entry.cpu_seconds,
                          entry.device_seconds, as_field(entry.operation));
    }
    text += seal_of(text);
    Replacement file(path);
    file.write(std::as_bytes(std::span(text)));
    file.commit();
  });
}

void load_fork_table(const std::filesystem::path& path) {
  at_boundary([&] {
    try {
      forking::overrule(read_table(File(path)));
    } catch (const Error& error) {
      fail(error.code() == ErrorCode::no_device ? ErrorCode::no_device : ErrorCode::bad_input,
           "cannot load the fork table {}: {}", path.string(), error.what());
    }
  });
}

}  // namespace tercel
