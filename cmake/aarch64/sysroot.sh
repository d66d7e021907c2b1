#!/bin/sh
# sysroot.sh FOLDER PACKAGE... unpacks Debian's arm64 packages, and those that they need, into FOLDER.
# apt keeps its lists and downloads in a temporary folder, and installs nothing on this machine.
set -eu
sysroot=$(realpath -m "$1")
shift

state=$(mktemp -d)
trap 'rm -r "$state"' EXIT
chmod 755 "$state"
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"
apt() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$state" \
    -o Dir::State::status="$state/status" -o Dir::Cache="$state" "$@"
}
apt update
apt install --download-only --no-install-recommends "$@"

for package in "$state"/archives/*.deb; do
  dpkg-deb --extract "$package" "$state/root"
done
# An absolute link would lead out of the folder.
find "$state/root" -lname '/*' | while read -r link; do
  ln -sfn "$sysroot$(readlink "$link")" "$link"
done
mkdir -p "$(dirname "$sysroot")"
mv -T "$state/root" "$sysroot"
