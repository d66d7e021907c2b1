#!/bin/sh
# Moves a copy of an installed tree, and builds and runs the C example with pkg-config's flags.
#
#   c_example.sh PREFIX LIBDIR EXAMPLES [FLAGS...]
set -eu
prefix=$1 libdir=$2 examples=$3
shift 3

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp -a "$prefix" "$folder/moved"
export PKG_CONFIG_LIBDIR="$folder/moved/$libdir/pkgconfig"

cc -std=c99 -Wall -Wextra -pedantic -Werror "$@" "$examples/c/classify.c" \
  $(pkg-config --cflags --libs tercel) -o "$folder/classify"
LD_LIBRARY_PATH=$(pkg-config --variable=libdir tercel) "$folder/classify" "$examples/digits/model.onnx"
