#!/bin/sh
# Builds and runs the C example with pkg-config's flags.
#
#   c_example.sh LIBDIR EXAMPLES [FLAGS...]
set -eu
export PKG_CONFIG_LIBDIR="$1/pkgconfig"
examples=$2
shift 2

cc -std=c99 -Wall -Wextra -pedantic -Werror "$@" "$examples/c/classify.c" \
  $(pkg-config --cflags --libs tercel) -o classify
LD_LIBRARY_PATH=$(pkg-config --variable=libdir tercel) ./classify "$examples/digits/model.onnx"
