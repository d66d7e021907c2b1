"""`tercel.ort`. A test that takes `ort` must also pass on ONNX Runtime itself."""

import queue
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from small_models import model_from

import tercel
import tercel.ort

SHIFT = model_from(
    """shift (float[N, 2] x, float[?] w) => (float[N, 2] y, float[N, 2] z) <float[1] w = {1}> {
        y = Add(x, w)
        z = Neg(y)
    }"""
)
X = np.array([[1, 2]], np.float32)


@pytest.fixture(params=[tercel.ort, onnxruntime], ids=lambda module: module.__name__)
def ort(request):
    return request.param


def errors_of(ort):
    return ort.capi.onnxruntime_pybind11_state


def as_lists(arrays):
    return [array.tolist() for array in arrays]


def described(arguments):
    return [(each.name, each.type, each.shape) for each in arguments]


def test_a_run_gives_the_outputs_that_it_names(ort, tmp_path):
    (path := tmp_path / "shift.onnx").write_bytes(SHIFT)
    for source in (SHIFT, path, str(path)):
        session = ort.InferenceSession(source)
        assert as_lists(session.run({"z": None}.keys(), {"x": X})) == [[[-2, -3]]]
        for everything in (None, []):
            assert as_lists(session.run(everything, {"x": X})) == [[[2, 3]], [[-2, -3]]]
        assert as_lists(session.run(["z", "y", "z"], {"x": X})) == [
            [[-2, -3]],
            [[2, 3]],
            [[-2, -3]],
        ]


def test_inputs_may_be_lists_or_ort_values_and_may_replace_weights(ort):
    session = ort.InferenceSession(SHIFT)
    for x in ([[1, 2]], [X[0]], ort.OrtValue.ortvalue_from_numpy(X)):
        (y,) = session.run(["y"], {"x": x, "w": None})
        assert (y.dtype, y.tolist()) == (np.float32, [[2, 3]])
    assert as_lists(session.run(["y"], {"x": X, "w": X[0]})) == [[[2, 4]]]
    (z,) = session.run_with_ort_values(["z"], {"x": ort.OrtValue.ortvalue_from_numpy(X)})
    assert z.numpy().tolist() == [[-2, -3]]


def test_objects_among_strings_are_taken_as_they_print(ort):
    session = ort.InferenceSession(
        model_from("g (string[N] x) => (string[N] y) { y = Identity(x) }")
    )
    assert as_lists(session.run(None, {"x": np.array(["a", None, 1.5])})) == [["a", "None", "1.5"]]
    assert as_lists(session.run(None, {"x": ["a", "é"]})) == [["a", "é"]]


def test_a_session_describes_its_model(ort):
    session = ort.InferenceSession(SHIFT, providers=[("CPUExecutionProvider", {})])
    assert described(session.get_inputs()) == [("x", "tensor(float)", ["N", 2])]
    assert described(session.get_outputs()) == [(name, "tensor(float)", ["N", 2]) for name in "yz"]
    assert described(session.get_overridable_initializers()) == [("w", "tensor(float)", [None])]
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_provider_options() == {"CPUExecutionProvider": {}}
    assert ort.get_device() == "CPU"
    assert ort.get_available_providers()[-1] == "CPUExecutionProvider"


@pytest.mark.parametrize(
    ("declared", "label", "shape"),
    [
        ("double[N, 3]", "tensor(double)", ["N", 3]),
        ("float8e4m3fn[]", "tensor(float8e4m3fn)", []),
        ("seq(int64[N])", "seq(tensor(int64))", []),
        ("optional(string[N])", "optional(tensor(string))", ["N"]),
        ("optional(seq(float[N]))", "optional(seq(tensor(float)))", []),
    ],
)
def test_types_have_onnx_runtimes_labels(ort, declared, label, shape):
    model = model_from(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    assert described(ort.InferenceSession(model).get_inputs()) == [("x", label, shape)]


def test_maps_go_in_and_come_out_as_dicts(ort):
    session = ort.InferenceSession(
        model_from(
            """g (map(string, float) x) => (seq(map(int64, float)) y) {
                row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(x)
                y = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 3]>(row)
            }"""
        )
    )
    assert session.get_inputs()[0].type == "map(string,tensor(float))"
    assert session.get_outputs()[0].type == "seq(map(int64,tensor(float)))"
    assert session.run(None, {"x": {"b": 0.5}}) == [[{7: 0, 3: 0.5}]]


def test_a_session_has_its_models_metadata(ort):
    model = onnx.load_from_string(SHIFT)
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 4
    model.doc_string, model.graph.doc_string = "Of the model.", "Of the graph."
    onnx.helper.set_model_props(model, {"character": "a\nb"})
    found = ort.InferenceSession(model.SerializeToString()).get_modelmeta()
    assert (found.producer_name, found.domain, found.version) == ("maker", "org.example", 4)
    assert (found.description, found.graph_description) == ("Of the model.", "Of the graph.")
    assert (found.graph_name, found.custom_metadata_map) == ("shift", {"character": "a\nb"})


def test_bad_runs_raise_the_same_classes(ort):
    session = ort.InferenceSession(SHIFT)
    with pytest.raises(ValueError, match=r"Required inputs \(\['x'\]\) are missing"):
        session.run(None, {})
    for names, inputs in [
        (None, {"x": X.astype(np.float64)}),
        (None, {"x": X[0]}),
        (None, {"x": X, "other": X}),
        (["other"], {"x": X}),
    ]:
        with pytest.raises(errors_of(ort).InvalidArgument):
            session.run(names, inputs)
    with pytest.raises(RuntimeError):
        session.run(None, {"x": [[1, 2], [3]]})
    options = ort.RunOptions()
    options.terminate = True
    with pytest.raises(errors_of(ort).Fail, match="terminate flag"):
        session.run(None, {"x": X}, options)


def test_arguments_of_the_wrong_form_are_named():
    with pytest.raises(TypeError, match="give providers as providers="):
        tercel.ort.InferenceSession(SHIFT, ["CPUExecutionProvider"])
    with pytest.warns(UserWarning, match="'OtherProvider' is not") as caught:
        session = tercel.ort.InferenceSession(SHIFT, providers="OtherProvider")
    assert len(caught) == 1
    with pytest.raises(TypeError, match="input_feed must map names to values"):
        session.run(None, [X])
    with pytest.raises(tercel.Error, match=r"output_names must be a list, such as \['y'\]"):
        session.run("y", {"x": X})


def test_bad_models_raise_the_same_classes(ort, tmp_path):
    with pytest.raises(errors_of(ort).NoSuchFile):
        ort.InferenceSession(tmp_path / "absent.onnx")
    for damaged in (b"this is no model", SHIFT[:60]):
        with pytest.raises(errors_of(ort).InvalidProtobuf):
            ort.InferenceSession(damaged)
    with pytest.raises(TypeError):
        ort.InferenceSession(7)


def test_the_cpu_stands_in_for_a_provider_that_is_lacking(ort):
    with pytest.warns(UserWarning, match="'CUDAExecutionProvider' is not in available provider"):
        session = ort.InferenceSession(SHIFT, providers=["CUDAExecutionProvider"])
    assert session.get_providers() == ["CPUExecutionProvider"]
    with pytest.raises(RuntimeError):
        ort.OrtValue.ortvalue_from_numpy(X, "cuda")
    with pytest.raises(ValueError, match="provider"):
        session.set_providers([7])


def test_cuda_is_chosen_if_it_starts_and_comes_first(monkeypatch):
    monkeypatch.setattr(tercel, "first_cuda_device", tercel.best_device)
    cuda, cpu = tercel.ort.get_available_providers()
    assert (cuda, tercel.ort.get_device()) == ("CUDAExecutionProvider", "GPU")
    providers = tercel.ort.providers
    for wanted, options, expected in [
        ([cuda], None, ("cuda:0", "native")),
        ([(cuda, {"device_id": 1, "gpu_mem_limit": 9})], None, ("cuda:1", "native")),
        ([cuda, cpu], [{"use_tf32": "1"}, {}], ("cuda:0", "tf32")),
        ([cpu, cuda], None, ("cpu", "native")),
    ]:
        assert (
            providers.device_and_precision(providers.choose_providers(wanted, options)) == expected
        )
    with pytest.raises(tercel.Error, match="cuda"):
        tercel.ort.InferenceSession(SHIFT, providers=[(cuda, {"device_id": 99})])


def test_an_axis_can_be_fixed_and_a_weight_replaced(ort):
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("N", 1)
    weight = ort.OrtValue.ortvalue_from_numpy(np.array([10], np.float32))
    options.add_initializer("w", weight)
    session = ort.InferenceSession(SHIFT, options)
    assert session.get_inputs()[0].shape == session.get_outputs()[0].shape == [1, 2]
    assert as_lists(session.run(["y"], {"x": X})) == [[[11, 12]]]
    with pytest.raises(errors_of(ort).InvalidArgument):
        session.run(None, {"x": np.tile(X, (2, 1))})


def test_options_have_onnx_runtimes_names_and_defaults():
    for name in ("SessionOptions", "RunOptions"):
        ours, theirs = getattr(tercel.ort, name)(), getattr(onnxruntime, name)()
        for key in dir(theirs):
            if not key.startswith("_") and not callable(value := getattr(theirs, key)):
                assert getattr(ours, key) == getattr(value, "value", value), key
        with pytest.raises(AttributeError):
            ours.misspelt = 1
    for name in ("GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder", "OrtMemType"):
        theirs = getattr(onnxruntime, name).__members__
        assert getattr(tercel.ort, name).__members__ == {k: int(v) for k, v in theirs.items()}


def test_threads_are_honoured():
    options = tercel.ort.SessionOptions()
    options.intra_op_num_threads = 3
    assert tercel.ort.InferenceSession(SHIFT, options).tercel_session.stats()["threads"] == 3


@pytest.mark.parametrize(
    ("ask", "phrase"),
    [
        (lambda o: setattr(o, "enable_profiling", True), "enable_profiling"),
        (lambda o: setattr(o, "optimized_model_filepath", "a.onnx"), "optimized_model_filepath"),
        (lambda o: o.add_session_config_entry("ep.context_enable", "1"), "ep.context_enable"),
        (lambda o: o.add_initializer("v", tercel.ort.OrtValue.ortvalue_from_numpy(X)), "'v'"),
        (lambda o: o.register_custom_ops_library("ops.so"), "ops.so"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(ask, phrase):
    def start():
        ask(options := tercel.ort.SessionOptions())
        tercel.ort.InferenceSession(SHIFT, options)

    with pytest.raises(errors_of(tercel.ort).NotImplemented, match=phrase) as raised:
        start()
    assert isinstance(raised.value, tercel.Error)
    assert raised.value.code == "unsupported"


def test_an_ort_value_shares_its_memory(ort):
    x = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type()) == ([1, 2], "tensor(float)", 1)
    assert (value.data_ptr(), value.tensor_size_in_bytes()) == (x.ctypes.data, 8)
    assert (value.device_name(), value.is_tensor(), value.has_value()) == ("cpu", True, True)
    value.update_inplace(2 * X)
    assert x.tolist() == np.asarray(value).tolist() == np.from_dlpack(value).tolist() == [[2, 4]]
    bits = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(np.zeros(3, np.uint16), 16)
    assert bits.data_type() == "tensor(bfloat16)"


def test_a_binding_reads_and_writes_the_callers_memory(ort):
    session, x, z = ort.InferenceSession(SHIFT), X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z", "cpu", 0, 1, z.shape, z.ctypes.data)
    binding.bind_output("y")
    for expected in ([2, 3], [3, 5]):
        session.run_with_iobinding(binding)
        assert (-z).tolist() == binding.get_outputs()[1].numpy().tolist() == [expected]
        assert as_lists(binding.copy_outputs_to_cpu()) == [z.tolist(), [expected]]
        x *= 2
    binding.bind_ortvalue_output("z", ort.OrtValue.ortvalue_from_shape_and_type([3, 2], np.float32))
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    with pytest.raises(RuntimeError):
        binding.bind_cpu_input("other", x)


def test_one_buffer_may_be_bound_to_both_ends(ort):
    session, value = ort.InferenceSession(SHIFT), ort.OrtValue.ortvalue_from_numpy(X.copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    for _ in range(3):
        session.run_with_iobinding(binding)
    assert value.numpy().tolist() == [[4, 5]]


def test_an_asynchronous_run_calls_back(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session, calls = ort.InferenceSession(SHIFT, options), queue.Queue()
    session.run_async(["y"], {"x": X}, lambda *arguments: calls.put(arguments), "good")
    outputs, user_data, error = calls.get(timeout=60)
    assert (as_lists(outputs), user_data, error) == ([[[2, 3]]], "good", "")
    session.run_async(["y"], {"x": X[0]}, lambda *arguments: calls.put(arguments), "bad")
    outputs, user_data, error = calls.get(timeout=60)
    assert (outputs, user_data, bool(error)) == ([], "bad", True)


def test_a_program_that_imports_onnxruntime_runs_unmodified(tmp_path):
    (tmp_path / "shift.onnx").write_bytes(SHIFT)
    (tmp_path / "program.py").write_text(
        """
import sys
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from onnxruntime.capi import _pybind_state
from onnxruntime.transformers.io_binding_helper import TypeHelper

session = onnxruntime.InferenceSession(sys.argv[1], _pybind_state.SessionOptions())
try:
    session.run(None, {"x": [1]})
except InvalidArgument:
    dtype = TypeHelper.ort_type_to_numpy_type(session.get_inputs()[0].type)
    print(onnxruntime.get_build_info().split()[0], dtype.__name__, "onnx" in sys.modules)
"""
    )
    command = [sys.executable, "-m", "tercel.ort", tmp_path / "program.py", tmp_path / "shift.onnx"]
    assert subprocess.check_output(command, text=True) == "Tercel float32 False\n"


def test_installing_after_onnx_runtime_is_imported_is_refused():
    with pytest.raises(RuntimeError, match="imported already"):
        tercel.ort.install()
