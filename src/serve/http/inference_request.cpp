#include <charconv>

#include "serve/extensions.h"
#include "serve/http/inference.h"
#include "serve/http/json_tensor.h"

namespace tercel::serve::http {
namespace {

// Of inputs, of outputs and of a shape's extents. An entry takes more memory than its text does.
constexpr size_t longest_list = 4096;

void skip_unless_lacking(JsonReader& json, std::string_view key) {
  check_parameter(key);
  json.skip();
}

class Decoder {
 public:
  Decoder(std::string_view text, std::string_view binary, AnswerForm& form)
      : json_(text), binary_(binary), form_(form) {}

  Request decode() && {
    const size_t binary_size = binary_.size();
    bool has_inputs = false;
    json_.object([&](std::string_view key) {
      if (key == "inputs") {
        has_inputs = true;
        read_list(request_.inputs, [&] { return read_input(); });
      } else if (key == "outputs") {
        read_list(request_.outputs, [&] { return read_output(); });
      } else if (key == "id") {
        form_.id = json_.string();
      } else if (key == "parameters") {
        json_.object([&](std::string_view name) { read_parameter(name); });
      } else {
        json_.skip();
      }
    });
    json_.expect_end();
    if (!has_inputs) refuse(Fault::bad_request, R"(the request has no "inputs")");
    if (!binary_.empty()) {
      refuse(Fault::bad_request, "expected {} bytes of binary data after the JSON, received {}",
             binary_size - binary_.size(), binary_size);
    }
    return std::move(request_);
  }

 private:
  struct Input {
    std::optional<std::string> name;
    std::optional<std::string> datatype;
    std::optional<std::vector<int64_t>> shape;
    std::optional<int64_t> binary_size;
    std::optional<JsonReader> data;

    bool has_header() const { return name && datatype && shape; }
    InputHeader header() const { return {*name, *datatype, *shape}; }
  };

  template <class List, class Read>
  void read_list(List& list, const Read& read) {
    json_.array([&] {
      if (list.size() == longest_list) json_.fail(fmt::format("at most {} items", longest_list));
      list.push_back(read());
    });
  }

  template <class Read>
  void read_only_parameter(std::string_view name, const Read& read) {
    json_.object(
        [&](std::string_view key) { key == name ? read() : skip_unless_lacking(json_, key); });
  }

  int64_t read_count() {
    JsonReader start = json_;
    const int64_t count = json_.integer();
    if (count < 0) start.fail("no negative number");
    return count;
  }

  void read_parameter(std::string_view key) {
    if (key == "binary_data_output") {
      form_.others_are_binary = json_.boolean();
    } else if (key == "timeout") {
      request_.timeout = std::chrono::microseconds(read_count());
    } else {
      skip_unless_lacking(json_, key);
    }
  }

  std::pair<std::string, Array> read_input() {
    Input input;
    Array array;
    json_.object([&](std::string_view key) {
      if (key == "name" && !input.name) {
        input.name = json_.string();
      } else if (key == "datatype" && !input.datatype) {
        input.datatype = json_.string();
      } else if (key == "shape" && !input.shape) {
        read_list(input.shape.emplace(), [&] { return json_.integer(); });
      } else if (key == "data" && !input.data) {
        input.data = json_;
        // Unless the type and the shape came first, it takes a second pass.
        if (input.has_header()) {
          array = read_elements(json_, input.header());
        } else {
          json_.skip();
        }
      } else if (key == "name" || key == "datatype" || key == "shape" || key == "data") {
        refuse(Fault::bad_request, "an input has {} twice", in_quotes(key));
      } else if (key == "parameters") {
        read_only_parameter("binary_data_size", [&] { input.binary_size = read_count(); });
      } else {
        json_.skip();
      }
    });
    expect_whole(input);
    if (input.binary_size) array = take_binary(input);
    if (!array.has_value()) array = read_elements(*input.data, input.header());
    return {*std::move(input.name), std::move(array)};
  }

  void expect_whole(const Input& input) const {
    if (!input.name)
      refuse(Fault::bad_request, R"(input {} has no "name")", request_.inputs.size());
    if (!input.has_header()) {
      refuse(Fault::bad_request, R"(input {} has no "{}")", in_quotes(*input.name),
             input.shape ? "datatype" : "shape");
    }
    if (input.data.has_value() == input.binary_size.has_value()) {
      refuse(Fault::bad_request, R"(input {}: expected "data" or "binary_data_size", received {})",
             in_quotes(*input.name), input.data ? "both" : "neither");
    }
  }

  Array take_binary(const Input& input) {
    if (*input.binary_size > std::ssize(binary_)) {
      refuse(Fault::bad_request, "input {}: expected {} bytes of binary data, received {}",
             in_quotes(*input.name), *input.binary_size, binary_.size());
    }
    const std::string_view raw = binary_.substr(0, *input.binary_size);
    binary_.remove_prefix(raw.size());
    return array_from_raw(input.header(), raw);
  }

  std::string read_output() {
    std::optional<std::string> name;
    std::optional<bool> binary;
    json_.object([&](std::string_view key) {
      if (key == "name") {
        name = json_.string();
      } else if (key == "parameters") {
        read_only_parameter("binary_data", [&] { binary = json_.boolean(); });
      } else {
        json_.skip();
      }
    });
    if (!name) refuse(Fault::bad_request, R"(output {} has no "name")", request_.outputs.size());
    if (binary) form_.binary.emplace_back(*name, *binary);
    return *std::move(name);
  }

  JsonReader json_;
  std::string_view binary_;
  AnswerForm& form_;
  Request request_;
};

size_t json_length_of(const Message& message) {
  const std::string_view text = message.json_length;
  if (text.empty()) return message.body.size();
  size_t length = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), length);
  if (error != std::errc() || end != text.end() || length == 0 || length > message.body.size()) {
    refuse(Fault::bad_request, "Inference-Header-Content-Length: expected 1 to {}, received {}",
           message.body.size(), in_quotes(text));
  }
  return length;
}

}  // namespace

Request decode_request(const Message& message, AnswerForm& form) {
  const std::string_view body = message.body;
  const size_t length = json_length_of(message);
  return Decoder(body.substr(0, length), body.substr(length), form).decode();
}

}  // namespace tercel::serve::http
