"""Runs the manual's examples as they are printed, and follows its links."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import printed
from digit_formats import DIGITS, files_by_encoding
from manual import PAGES, ROOT, examples, pages_with, run_python
from serving import Server
from small_models import model_from
from tensorflow_recording import recorded

import tercel

# Each stands in for a model or a file that an example leaves to the reader.
NEGATION = model_from("g (float[n, 4] x) => (float[n, 4] y) { y = Neg(x) }")
ROWS = np.ones((2, 4), np.float32)
CLASSIFIER = model_from("""g (float[n, 4] x) => (int64[n] label, probabilities) {
    label = ArgMax<axis = 1, keepdims = 0>(x)
    probabilities = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1, 2, 3]>(x) }""")


def decoder(*suffixes):
    past = "".join(f', int64[1, p] "past{each}"' for each in suffixes)
    present = "".join(f', int64[1, q] "present{each}"' for each in suffixes)
    joins = " ".join(
        f'"present{each}" = Concat<axis = 1>("past{each}", tokens)' for each in suffixes
    )
    return model_from(f"""g (int64[1, n] tokens{past}) => (int64[1, n, 1] logits{present}) {{
        {joins}  last = Constant<value_ints = [2]>()  logits = Unsqueeze(tokens, last) }}""")


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "model.onnx").write_bytes(NEGATION)
    monkeypatch.chdir(tmp_path)
    tercel.seed(1)


def with_a_decoder(page):
    model = tercel.load(decoder(".key", ".value"))
    run_python(page, decoder=model, prompt=np.array([[1, 2]]), x=ROWS)


def with_every_format(page):
    files = files_by_encoding()
    saved = next(
        case.files
        for case in recorded().values()
        if "saved_model.pb" in case.files and not case.signature
    )
    on_disk = {"frozen.pb": files["tensorflow"]["model.pb"], **files["openvino"]}
    for name, content in (
        on_disk | {f"saved_model/{name}": x for name, x in saved.items()}
    ).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    run_python(
        page,
        {"encode": "serving_default", "boxes,nms:1": tercel.load("frozen.pb").outputs[0].name},
        tercel=tercel,
        xml_bytes=files["openvino"]["model.xml"],
        bin_bytes=files["openvino"]["model.bin"],
        upload=files["tflite"]["model.tflite"],
        saved_model_pb=saved["saved_model.pb"],
        variables_index=saved["variables/variables.index"],
        variables_data=saved["variables/variables.data-00000-of-00001"],
    )


def on_opencl(page):
    names = run_python(page, {'"auto"': '"opencl"'}, tercel=tercel, np=np, images=ROWS)
    assert names["lengths"](tercel.tensor(ROWS, device="opencl")).tolist() == [2, 2]


def with_a_server(page):
    with Server(DIGITS) as server:
        addresses = {"127.0.0.1:8000": server.http, "127.0.0.1:8001": server.grpc}
        text = "".join(examples(page, "python"))
        run_python(page, {old: new for old, new in addresses.items() if old in text})


def with_a_guest(page):
    subprocess.run(shlex.split(examples(page, "sh")[0].splitlines()[0]), check=True)
    run_python(page)


def with_pytorch(page):
    torch = pytest.importorskip("torch", reason="`make interop` installs it")
    model = torch.nn.Sequential(torch.nn.Linear(4, 2))
    run_python(
        page, {'{"x"': '{"input"'}, tercel=tercel, torch=torch, model=model, x=torch.ones(1, 4)
    )


def fine_tuning(page):
    names = run_python(page)
    assert not any("running" in name for name in names["weights"])
    assert float(names["loss"]) < 0.1


SETTINGS = {
    "python.md": with_a_decoder,
    "formats.md": with_every_format,
    "devices.md": on_opencl,
    "serving.md": with_a_server,
    "wasi-nn.md": with_a_guest,
    "pytorch.md": with_pytorch,
    "model-functions.md": fine_tuning,
}
# Ray's needs the cluster of test_ray.py. RapidOCR's is a scenario of `make interop`.
RUN_ELSEWHERE = {"ray.md", "onnxruntime.md"}


@pytest.mark.parametrize("page", sorted(set(pages_with("python")) - RUN_ELSEWHERE))
def test_python_examples(page):
    SETTINGS.get(page, run_python)(page)


@pytest.mark.parametrize("page", ["README.md", "command.md"])
def test_commands_on_a_model(page):
    for name in "model.onnx", "resnet.onnx":
        shutil.copy(DIGITS / "model.onnx", name)
    shutil.copy(DIGITS / "seven.png", "cat.jpg")
    shutil.copy(DIGITS / "labels.txt", "classes.txt")
    script = "".join(examples(page, "sh")).replace("\\\n", "")
    for_grey = re.sub(r"(--mean|--std) ([\d.]+),\S+", r"\1 \2", script)
    commands = re.findall(r"^tercel ((?:run|inspect|bench|check) .*)", for_grey, re.MULTILINE)
    assert commands
    for command in commands:
        assert printed(*shlex.split(command, comments=True))


def test_cpp_examples():
    Path("classifier.onnx").write_bytes(CLASSIFIER)
    Path("decoder.onnx").write_bytes(decoder(""))
    program = """
        #include <algorithm>
        #include <iostream>
        #include <tercel/tercel.hpp>
        using namespace tercel;
        using namespace std::chrono_literals;
        int main() {
          const Model classifier_model = load("classifier.onnx"), decoder = load("decoder.onnx");
          const Session classifier = classifier_model.prepare();
          const Array prompt = Array::of<int64_t>({1, 2}, {1, 2}), next = prompt;
    """
    # Those of CONTRIBUTING.md are quoted from the source.
    for page in sorted(set(pages_with("cpp")) - {"CONTRIBUTING.md"}):
        first, *others = (re.sub(r"#include .*", "", block) for block in examples(page, "cpp"))
        program += f"{{\n{first}" + "".join(f"{{\n{block}}}\n" for block in others) + "}\n"
    library = re.search(r"/\S*libtercel\.so\S*", Path("/proc/self/maps").read_text())[0]
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-Wl,-rpath,{Path(library).parent}"]
    Path("examples.cpp").write_text(program + "}")
    subprocess.run(["c++", *flags, "examples.cpp", library, "-o", "examples.out"], check=True)
    subprocess.run(["./examples.out"], check=True)


def test_what_contributing_quotes_is_in_the_source():
    source = "".join(file.read_text() for file in ROOT.glob("src/**/*.cpp"))
    for block in examples("CONTRIBUTING.md", "cpp"):
        for quotation in block.split("...\n"):
            assert quotation in source


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_somewhere(name):
    page = PAGES[name]
    prose = re.sub(r"```.*?```|`[^`]*`", "code", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
