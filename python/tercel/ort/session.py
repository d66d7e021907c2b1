"""InferenceSession."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import tercel
from tercel.ort import errors
from tercel.ort.binding import IOBinding
from tercel.ort.descriptions import ModelMetadata, NodeArg, model_metadata, node_arg
from tercel.ort.environment import settings
from tercel.ort.feed import Feed
from tercel.ort.options import RunOptions, SessionOptions
from tercel.ort.providers import (
    Chosen,
    ProviderOptions,
    Providers,
    choose_providers,
    device_and_precision,
)
from tercel.ort.value import OrtValue

Names = Iterable[str] | None

# Tercel has one code for these and for a graph that breaks the rules. ONNX Runtime has two classes.
_UNREADABLE = re.compile("is not an ONNX model|its bytes are damaged|a truncated download")


def _load(source: str | bytes) -> tercel.Model:
    try:
        model = tercel.load(source, encoding="onnx")
    except tercel.Error as error:
        if isinstance(source, str) and not Path(source).exists():
            raise errors.NoSuchFile(*error.args) from None
        if _UNREADABLE.search(str(error)):
            raise errors.InvalidProtobuf(*error.args) from None
        raise errors.translated(error) from None
    if settings.has_seed:
        for name in model.summary()["operators"]:
            if name.startswith(("Random", "Bernoulli", "Multinomial")):
                raise errors.NotImplemented(f"set_seed cannot reach {name}; give the node a `seed`")
    return model


class InferenceSession:
    """A model that is ready to run. `tercel_session` is the `tercel.Session` behind it."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        """The other keywords that ONNX Runtime has only steer its optimizer and its fallback."""
        source = os.fspath(path_or_bytes)
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(
                f"sess_options must be SessionOptions, not {type(sess_options).__name__}; "
                "give providers as providers=[...]"
            )
        # Libraries read these private names of ONNX Runtime's.
        self._model_path = source if isinstance(source, str) else None
        self._model_bytes = source if isinstance(source, bytes) else None
        self._sess_options = options = sess_options or SessionOptions()
        options._check()
        chosen = choose_providers(providers or options._providers, provider_options)

        model = _load(source)
        self._feed = Feed(model, options)
        self._inputs_meta, self._outputs_meta, self._overridable_initializers = (
            [node_arg(info, options._extents) for info in declared]
            for declared in (model.inputs, model.outputs, model.optional_inputs)
        )
        self._output_names = [output.name for output in self._outputs_meta]
        self._prepare(model, chosen)

    def run(
        self,
        output_names: Names,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Gives the outputs that are named, or all of them for None."""
        return self._run(output_names, input_feed, run_options, None)

    def run_with_ort_values(
        self,
        output_names: Names,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(x) for x in self.run(output_names, input_dict_ort_values, run_options)]

    def run_async(
        self,
        output_names: Names,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error)` on another thread. `error` may be ""."""
        self._feed.check_complete(input_feed)

        def work(inputs: Mapping[str, Any]) -> None:
            try:
                outputs, failure = self.run(output_names, inputs, run_options), ""
            except tercel.Error as error:
                outputs, failure = [], str(error)
            callback(outputs, user_data, failure)

        threading.Thread(target=work, args=[dict(input_feed)]).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(run_options)

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._overridable_initializers

    def get_modelmeta(self) -> ModelMetadata:
        return model_metadata(self.tercel_session.model)

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return list(self._chosen)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: dict(options) for name, options in self._chosen.items()}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        chosen = choose_providers(providers, provider_options)
        if chosen != self._chosen:
            self._prepare(self.tercel_session.model, chosen)

    def enable_fallback(self) -> None:
        """A run that fails is never tried again on another provider."""

    def disable_fallback(self) -> None:
        """A run that fails is never tried again on another provider."""

    def end_profiling(self) -> str:
        """The name of no file, since a session with `enable_profiling` is refused."""
        return ""

    def _prepare(self, model: tercel.Model, chosen: Chosen) -> None:
        device, precision = device_and_precision(chosen)
        try:
            self.tercel_session = model.prepare(device, self._sess_options._threads(), precision)
        except tercel.Error as error:
            raise errors.translated(error) from None
        self._chosen = chosen

    def _run(
        self,
        names: Names,
        inputs: Mapping[str, Any],
        options: RunOptions | None,
        buffers: Mapping[str, NDArray[Any]] | None,
    ) -> list[Any]:
        if type(names) is not list and names is not None:
            if isinstance(names, str):
                raise errors.InvalidArgument(f"output_names must be a list, such as [{names!r}]")
            names = list(names)
        if type(inputs) is not dict and not isinstance(inputs, Mapping):
            raise TypeError(f"input_feed must map names to values, but is {type(inputs).__name__}")
        adapted = self._feed.adapt(inputs)
        try:
            results = self.tercel_session.run(
                adapted, out=buffers, only=names or None, cancel=options._token if options else None
            )
        except tercel.Cancelled:
            raise errors.Fail("Exiting due to terminate flag being set to true.") from None
        except tercel.Error as error:
            self._feed.check_complete(inputs)
            raise errors.translated(error) from None
        return [results[name] for name in names or self._output_names]
