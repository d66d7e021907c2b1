// A whole plug-in. Its engine runs ONNX models that are a chain of Abs, Identity, Neg and Relu on
// one float32 tensor. Its device "abacus:0" stands for an accelerator that has memory of its own.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tercel_plugin.h>

typedef TercelPluginBytes Bytes;
typedef float (*Operator)(float);

enum { cpu, abacus, device_count };
enum { most_steps = 64 };
// From onnx.proto.
enum { model_graph = 7, graph_node = 1 };
enum { node_input = 1, node_output = 2, node_op_type = 4, node_domain = 7 };

typedef struct Chain {
  size_t device;
  size_t length;
  Operator steps[most_steps];
} Chain;

static TercelPluginStatus fail(TercelPluginError* error, TercelPluginStatus status,
                               const char* reason, Bytes name) {
  snprintf(error->message, sizeof error->message, "%s%.*s", reason, (int)name.size, name.data);
  return status;
}

static Bytes text(const char* string) { return (Bytes){string, strlen(string)}; }

static int equal(Bytes a, Bytes b) {
  return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static Bytes take(Bytes* rest, uint64_t size) {
  const Bytes taken = {rest->data, size < rest->size ? size : rest->size};
  rest->data += taken.size;
  rest->size -= taken.size;
  return taken;
}

static uint64_t take_varint(Bytes* rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
    const unsigned char byte = *take(rest, 1).data;
    value |= (uint64_t)(byte & 127) << shift;
    if (byte < 128) break;
  }
  return value;
}

/// Moves past the next such field of a protocol buffer, and gives its bytes, or none.
static Bytes take_field(Bytes* rest, uint64_t field) {
  while (rest->size > 0) {
    const uint64_t tag = take_varint(rest);
    if (tag == field * 8 + 2) return take(rest, take_varint(rest));
    switch (tag % 8) {
      case 0: take_varint(rest); break;
      case 1: take(rest, 8); break;
      case 2: take(rest, take_varint(rest)); break;
      default: take(rest, 4);
    }
  }
  return text("");
}

static Bytes field_of(Bytes message, uint64_t field) { return take_field(&message, field); }

static float absolute(float x) { return x <= 0 ? 0 - x : x; }
static float identity(float x) { return x; }
static float negative(float x) { return -x; }
static float relu(float x) { return x < 0 ? 0 : x; }

static Operator operator_of(Bytes node) {
  const Bytes name = field_of(node, node_op_type);
  if (field_of(node, node_domain).size > 0) return NULL;
  if (equal(name, text("Abs"))) return absolute;
  if (equal(name, text("Identity"))) return identity;
  if (equal(name, text("Neg"))) return negative;
  if (equal(name, text("Relu"))) return relu;
  return NULL;
}

static TercelPluginStatus start(void* library, TercelPluginEngine* engine,
                                TercelPluginError* error) {
  static const TercelPluginDevice devices[device_count] = {
      [cpu] = {"cpu", "cpu", "a plain loop"},
      [abacus] = {"abacus:0", "dsp", "the same loop, in memory of its own"},
  };
  (void)library, (void)error;
  *engine = (TercelPluginEngine){"An example of a plug-in", devices, device_count};
  return TERCEL_PLUGIN_OK;
}

static TercelPluginStatus prepare(const TercelPluginRequest* request, void** session,
                                  TercelPluginError* error) {
  const TercelPluginModel* model = request->model;
  const TercelPluginSignature* signature = request->signature;
  if (request->option_count > 0)
    return fail(error, TERCEL_PLUGIN_BAD_INPUT, "it has no option ", text(request->options->key));
  if (strcmp(model->encoding, "onnx") != 0)
    return fail(error, TERCEL_PLUGIN_UNSUPPORTED, "it reads onnx, not ", text(model->encoding));
  if (signature->input_count != 1 || signature->output_count != 1 ||
      signature->inputs[0].type != TERCEL_PLUGIN_F32) {
    return fail(error, TERCEL_PLUGIN_UNSUPPORTED, "it takes and gives one float32",
                text(" tensor"));
  }

  Chain chain = {.device = request->device};
  Bytes graph = field_of(model->files[0].bytes, model_graph);
  Bytes value = text(signature->inputs[0].name);
  for (Bytes node; (node = take_field(&graph, graph_node)).size > 0;) {
    const Bytes name = field_of(node, node_op_type);
    if (operator_of(node) == NULL)
      return fail(error, TERCEL_PLUGIN_UNSUPPORTED, "it lacks the operator ", name);
    if (chain.length == most_steps || !equal(field_of(node, node_input), value))
      return fail(error, TERCEL_PLUGIN_UNSUPPORTED, "its chain cannot go on to ", name);
    chain.steps[chain.length++] = operator_of(node);
    value = field_of(node, node_output);
  }
  if (!equal(value, text(signature->outputs[0].name)))
    return fail(error, TERCEL_PLUGIN_UNSUPPORTED, "its chain ends in no output, but in ", value);

  *session = malloc(sizeof chain);
  if (*session == NULL) return TERCEL_PLUGIN_OUT_OF_MEMORY;
  *(Chain*)*session = chain;
  return TERCEL_PLUGIN_OK;
}

static TercelPluginStatus run(void* session, const TercelPluginRun* call,
                              TercelPluginError* error) {
  const Chain* chain = session;
  const TercelPluginTensor x = call->inputs[0];
  TercelPluginTensor y = x;
  (void)error;

  // The two ways to give an output: write into Tercel's memory, or hand over the engine's.
  y.data = chain->device == cpu ? call->output(call, 0, y.type, y.rank, y.shape)
                                : malloc(y.byte_size + 1);
  if (y.data == NULL) return TERCEL_PLUGIN_OUT_OF_MEMORY;
  for (size_t i = 0; i < x.byte_size / sizeof(float); ++i) {
    float value = ((const float*)x.data)[i];
    for (size_t step = 0; step < chain->length; ++step) value = chain->steps[step](value);
    ((float*)y.data)[i] = value;
  }
  return chain->device == cpu ? TERCEL_PLUGIN_OK : call->hand_over(call, 0, &y, free, y.data);
}

const TercelPlugin* tercel_plugin(void) {
  static const TercelPlugin plugin = {
      .version = TERCEL_PLUGIN_VERSION,
      .size = sizeof(TercelPlugin),
      .name = "example",
      .start = start,
      .prepare = prepare,
      .run = run,
      .release = free,
  };
  return &plugin;
}
