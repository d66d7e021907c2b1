"""Write the benchmark's workloads, each as NAME/model.onnx and NAME/inputs.npz."""

import logging
import warnings
from pathlib import Path

import torch

from benchmarks.command_line import new_parser
from benchmarks.models import audio, export, text, vision
from benchmarks.workload import Workload

RECIPES = vision.RECIPES | audio.RECIPES | text.RECIPES


def main() -> None:
    parser = new_parser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=RECIPES, metavar="NAME")
    arguments = parser.parse_args()

    # The tracer and the converters remark at length on things that do not bear on speed.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for name in arguments.only:
        torch.manual_seed(0)
        workload = Workload(arguments.folder / name)
        export.write(RECIPES[name](), workload)
        print(workload.folder, flush=True)


if __name__ == "__main__":
    main()
