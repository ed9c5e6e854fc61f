#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel into build/wheel/. It takes the toolchain of conda-forge, whose C
# library is that old, and so works on a copy of the checkout with a build folder of its own.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$PWD/build/wheel

mkdir -p "$folder/source"
find "$folder/source" -mindepth 1 -maxdepth 1 ! -name build -exec rm -r {} +
rm -rf "$folder/source/build/python" "$folder/plain" "$folder"/*.whl
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$folder/source"

cd "$folder/source"
SPHERE_SETUP=conda tools/setup.sh toolchain
source build/toolchain.sh
python -m pip wheel -q --no-deps --wheel-dir "$folder/plain" .
auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir "$folder" "$folder"/plain/*.whl
