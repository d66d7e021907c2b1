"""The server's page, in a real browser."""

import shutil
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from browser import chromium
from command import value
from onnx import helper
from PIL import Image
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from serving import Server, write_model

DIGITS = Path(__file__).parents[2] / "examples/digits"
HOSTILE = "<img src=x onerror=alert(1)>\"'&amp; %41#?"
MARKUP = f"</text></svg></script><script>alert(2)</script>{HOSTILE}"
SUM = """sum (int64[n, width] a, int64[n, width] b) => (int64[n, width] y) { y = Add(a, b) }"""
ECHO = """echo (float16[3] h, bfloat16[3] b, bool[2] t, string[2] s)
    => (float16[3] h2, bfloat16[3] b2, bool[2] t2, string[2] s2) {
    h2 = Neg(h)  b2 = Identity(b)  t2 = Not(t)  s2 = Identity(s)
}"""
MEANS = """means (float[n, 8, 8, 3] x) => (float[n, 3] y) {
    axes = Constant <value = int64[2] {1, 2}> ()
    y = ReduceMean <keepdims = 0> (x, axes)
}"""


def hostile_model():
    node = helper.make_node("Neg", [MARKUP], [f"out {MARKUP}"], MARKUP)
    tensors = [value(name, [MARKUP, 2]) for name in (MARKUP, f"out {MARKUP}")]
    graph = helper.make_graph([node], MARKUP, tensors[:1], tensors[1:])
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, doc_string=MARKUP, opset_imports=opsets, ir_version=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    shutil.copy(DIGITS / "model.onnx", folder / "digits.onnx")
    onnx.save(hostile_model(), folder / f"{HOSTILE}.onnx")
    for name, text in {"sum": SUM, "echo": ECHO, "means": MEANS, "changing": SUM}.items():
        write_model(folder / f"{name}.onnx", text)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder, "--poll", 0.02) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, server):
    """Afterwards, no script may have failed, and nothing may have been blocked."""

    def visit(model, server=server):
        browser.get(f"http://{server.http}/#{quote(model, safe='')}")
        browser.until(lambda: browser.texts("h1") == [model])

    yield visit
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def fill(browser, field, *texts):
    for control, text in zip(browser.all(f"[name={field}]"), texts, strict=False):
        control.send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.TAB)


def run(browser):
    """The text of each output's values, or of the error."""
    browser.one("[type=submit]").send_keys(Keys.ENTER)
    browser.one("form[aria-busy=false]")
    return browser.texts("#results pre") or browser.texts("#results [role=alert]")


def fetch(server, path):
    connection = server.send(path)
    response = connection.getresponse()
    body = response.read().decode()
    connection.close()
    return response, body


def test_it_lists_the_models_with_their_signatures_and_graphs(browser, visit):
    visit("sum")
    assert browser.texts("nav bdi") == [HOSTILE, "changing", "digits", "echo", "means", "sum"]
    browser.one("nav a[href='#digits']").click()
    browser.until(lambda: browser.texts("h1") == ["digits"])
    assert browser.texts("[aria-current] bdi") == ["digits"]
    assert browser.texts("td") == [
        *("image", "FP32", "[batch, 1, 28, 28]"),
        *("probabilities", "FP32", "[batch, 10]"),
    ]
    assert browser.one(".viewport img").get_property("naturalHeight") > 100
    assert "Conv" in browser.texts(".graph .bars code")
    assert all(each.accessible_name for each in browser.all("a, button, input, select, textarea"))


def test_it_reads_a_digit_from_a_picture_and_shows_the_latency(browser, visit):
    visit("digits")
    assert browser.texts("#p50, #answered") == ["\N{EN DASH}", "0"]
    assert len(run(browser)[0].split()) == 10
    browser.one("[type=file]").send_keys(str(DIGITS / "seven.png"))
    browser.one("form canvas")
    assert np.argmax(np.array(run(browser)[0].split(), float)) == 7
    assert browser.texts("#results .bars code")[0] == "[7]"
    browser.until(lambda: browser.texts("#answered") == ["2"])
    assert browser.texts("#p99")[0].endswith("s")
    assert browser.one(".chart .p50").get_attribute("d")


def test_a_pictures_channels_go_where_the_shape_has_them(browser, visit, tmp_path):
    Image.new("RGB", (20, 30), (10, 20, 250)).save(tmp_path / "blue.png")
    visit("means")
    browser.one("[type=file]").send_keys(str(tmp_path / "blue.png"))
    browser.one("form canvas")
    Select(browser.one("select")).select_by_visible_text("0 to 255")
    assert run(browser)[0].split() == ["10", "20", "250"]


def test_shapes_and_values_can_be_edited(browser, visit):
    visit("sum")
    fill(browser, "shape", "2, 2")
    assert [each.get_property("value") for each in browser.all("[name=shape]")] == ["2, 2"] * 2
    fill(browser, "values", f"[[1, 2], [-3, {2**62}]]", "1")
    assert [line.split() for line in run(browser)[0].splitlines()] == [
        ["2", "3"],
        ["-2", str(2**62 + 1)],
    ]


def test_narrow_floats_truths_and_strings(browser, visit):
    visit("echo")
    fill(browser, "values", "0.5 inf nan", "1 257 -2.5", "true 0", "a b\n\u00e9")
    assert [text.split("  ") for text in run(browser)] == [
        ["-0.5", "-Infinity", "NaN"],
        ["1", "256", "-2.5"],
        ["false", "true"],
        ['"a b"', '"\u00e9"'],
    ]


def test_errors_are_shown(browser, visit):
    visit("sum")
    fill(browser, "values", "1 2 3")
    assert run(browser) == ['input "a": the shape takes 8 values, but there are 3']
    fill(browser, "values", "1.5")
    assert 'not "1.5"' in run(browser)[0]
    fill(browser, "values", "1")
    fill(browser, "shape", "1, 8, 1")
    (error,) = run(browser)
    assert "[n, width]" in error
    assert "[1, 8, 1]" in error


def test_names_stay_text(browser, server, visit):
    visit(HOSTILE)
    assert browser.texts("td")[::3] == [MARKUP, f"out {MARKUP}"]
    assert MARKUP in browser.texts("main > p")
    fill(browser, "values", "1 -2")
    assert run(browser)[0].split() == ["-1", "2"]
    assert browser.texts("#results h3 code") == [f"out {MARKUP}"]
    fill(browser, "shape", "2")
    assert "<script>" in run(browser)[0]
    picture = browser.one(".viewport img")
    assert browser.all("main script, main img, nav img") == [picture]

    response, svg = fetch(server, f"/page/models/{quote(HOSTILE, safe='')}/graph.svg")
    elements = list(ElementTree.fromstring(svg).iter())
    assert MARKUP in [each.text for each in elements]
    assert not any(each.tag.endswith(("script", "img")) for each in elements)
    assert "sandbox" in response.headers["Content-Security-Policy"]


def test_the_browser_refuses_to_make_markup_from_text(browser, visit):
    visit("sum")
    attempt = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"
    assert browser.execute_script(attempt) == "TypeError"
    browser.get_log("browser")


def test_it_follows_replacements(browser, visit, folder):
    visit("changing")
    write_model(folder / "changing.onnx", MEANS)
    browser.until(lambda: browser.texts("td")[:1] == ["x"])
    (folder / "changing.onnx").write_bytes(b"no model")
    browser.until(lambda: "the old one still serves" in browser.one("main > .error").text)
    assert len(run(browser)[0].split()) == 3


def test_it_is_light_or_dark_and_fits_a_phone(browser, visit):
    visit(HOSTILE)
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    reds = []
    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        color = browser.one("body").value_of_css_property("background-color")
        reds.append(int(color.removeprefix("rgba(").split(",")[0]))
    width = browser.one("html").get_property("scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert reds[0] > 200 > 50 > reds[1]
    assert width <= phone["width"]


def test_without_graphviz_it_says_so_and_offers_the_rest(browser, visit, folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    with Server(folder / "digits.onnx") as bare:
        visit("digits", bare)
        browser.until(lambda: "install graphviz" in browser.one(".viewport").text)
        assert "Conv" in browser.texts(".graph .bars code")
        link = browser.one("a[download]").get_dom_attribute("href")
        assert fetch(bare, f"/{link}")[1].startswith("digraph")
    browser.until(lambda: browser.texts("#health") == ["No answer"])


def test_a_graph_can_be_too_large_to_draw(tmp_path):
    steps = " ".join(f"x{i + 1} = Neg(x{i})" for i in range(20_000))
    path = write_model(tmp_path / "long.onnx", f"g (float[] x0) => (float[] x20000) {{ {steps} }}")
    with Server(path) as server:
        status, answer = server.ask("/page/models/long/graph.svg")
    assert status == 400
    assert "draws up to 1048576" in answer["error"]
