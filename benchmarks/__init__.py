"""Tercel's benchmark. docs/performance.md describes the method."""

import os

# OpenVINO and NNCF report each import and each conversion to Intel, unless told not to.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
