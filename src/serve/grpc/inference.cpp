#include "serve/grpc/inference.h"

#include <algorithm>
#include <limits>

#include "serve/extensions.h"
#include "serve/grpc/contents.h"
#include "serve/grpc/writer.h"

namespace tercel::serve::rpc {
namespace {

using std::chrono::microseconds;

// An entry can take two bytes of a request, and a hundred times that once it is read.
constexpr int64_t most_tensors = 4096;
// Protobuf's own limit.
constexpr size_t most_response_bytes = std::numeric_limits<int32_t>::max();

void check_parameters(Message owner, Field field) {
  for (const Message entry : owner.messages(field)) check_parameter(entry.text(map_entry::key));
}

/// Zero if the request has none.
microseconds timeout_of(Message request) {
  for (const Message entry : request.messages(infer_request::parameters)) {
    if (entry.text(map_entry::key) != "timeout") continue;
    const Message value = entry.message(map_entry::value);
    for (const Field field : {infer_parameter::int64_param, infer_parameter::uint64_param}) {
      if (value.has(field) && value.integer(field) >= 0) return microseconds(value.integer(field));
    }
    refuse(Fault::bad_request, "the parameter \"timeout\" must be a whole number of microseconds");
  }
  return {};
}

NamedArrays read_inputs(Message request) {
  const std::vector<Message> inputs = request.messages(infer_request::inputs);
  const std::vector<std::string_view> raw = request.texts(infer_request::raw_contents);
  for (const Message input : inputs) check_parameters(input, infer_input::parameters);
  if (!raw.empty() && raw.size() != inputs.size()) {
    refuse(Fault::bad_request, "raw_input_contents has {} entries, but inputs has {}", raw.size(),
           inputs.size());
  }
  NamedArrays arrays;
  arrays.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputHeader header(inputs[i].text(tensor::name), inputs[i].text(tensor::datatype),
                             inputs[i].numbers<int64_t>(tensor::shape));
    const Message contents = inputs[i].message(infer_input::contents);
    if (!raw.empty() && !contents.bytes().empty()) {
      refuse(Fault::bad_request, "input {} has contents, but the request has raw_input_contents",
             in_quotes(header.name));
    }
    arrays.emplace_back(header.name, raw.empty() ? array_from_contents(header, contents)
                                                 : array_from_raw(header, raw[i]));
  }
  return arrays;
}

Request read_request(const Exchange& exchange) {
  const Message message(exchange.message);
  for (const Field list : {infer_request::inputs, infer_request::outputs}) {
    if (const int64_t count = message.count(list); count > most_tensors) {
      refuse(Fault::too_large, "a request may name {} tensors, but this one names {}", most_tensors,
             count);
    }
  }
  check_parameters(message, infer_request::parameters);
  Request request{.timeout = timeout_of(message), .cancelled = exchange.cancelled};
  if (exchange.time_left &&
      (request.timeout.count() == 0 || *exchange.time_left < request.timeout)) {
    request.timeout = std::max(*exchange.time_left, microseconds(1));
  }
  request.inputs = read_inputs(message);
  for (const Message output : message.messages(infer_request::outputs)) {
    check_parameters(output, requested_output::parameters);
    request.outputs.emplace_back(output.text(tensor::name));
  }
  return request;
}

/// Appends an array as a field of bytes, which `Writer` could only do from a copy.
void add_raw(std::string& message, Field field, const Array& array) {
  const auto wire_type = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
  protozero::add_varint_to_buffer(&message, field << 3U | wire_type);
  protozero::add_varint_to_buffer(&message, raw_size(array));
  append_raw(message, array);
}

std::string write_response(const ModelInfo& model, std::string_view id,
                           const NamedArrays& outputs) {
  std::string bytes;
  Writer response(bytes);
  add_text(response, model_id::name, model.name);
  add_text(response, model_id::version, model.version);
  add_text(response, infer_response::id, id);
  size_t raw_bytes = 0;
  for (const auto& [name, array] : outputs) {
    add_tensor(response, infer_response::outputs, name, datatype_of(array.dtype()), array.shape());
    raw_bytes += 1 + protozero::max_varint_length + raw_size(array);
  }
  if (bytes.size() + raw_bytes > most_response_bytes) {
    refuse(Fault::too_large, "the outputs take {} bytes, but a gRPC message holds {}", raw_bytes,
           most_response_bytes);
  }
  response.reserve(raw_bytes);
  for (const auto& [name, array] : outputs) add_raw(bytes, infer_response::raw_contents, array);
  return bytes;
}

Answer to_answer(const ModelInfo& model, std::string_view id, const Outcome& outcome) {
  if (const auto* failure = std::get_if<Failure>(&outcome)) return *failure;
  try {
    return write_response(model, id, std::get<NamedArrays>(outcome));
  } catch (...) {
    return current_failure();
  }
}

std::string write_stream_response(std::string_view id, const Answer& answer) {
  std::string bytes;
  Writer message(bytes);
  if (const auto* failure = std::get_if<Failure>(&answer)) {
    add_text(message, stream_response::error_message, failure->what());
    Writer response(message, stream_response::response);
    add_text(response, infer_response::id, id);
  } else {
    message.add_message(stream_response::response, std::get<std::string>(answer));
  }
  return bytes;
}

}  // namespace

void infer(Service& service, const Exchange& exchange) {
  const Message message(exchange.message);
  const auto model = model_in(service, message);
  Request request;
  try {
    request = read_request(exchange);
  } catch (...) {
    model->metrics->record_failure(failure_to_read().fault());
    throw;
  }
  request.done = [model, id = std::string(message.text(infer_request::id)), reply = exchange.reply](
                     const Outcome& outcome) { reply(to_answer(*model, id, outcome)); };
  service.submit(model, std::move(request));
}

void infer_in_stream(Service& service, const Exchange& exchange) {
  Exchange inner = exchange;
  inner.reply = [id = std::string(Message(exchange.message).text(infer_request::id)),
                 reply = exchange.reply](const Answer& answer) {
    reply(write_stream_response(id, answer));
  };
  answer(service, {.start = infer}, inner);
}

}  // namespace tercel::serve::rpc
