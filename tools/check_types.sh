#!/usr/bin/env bash
# Runs mypy, which takes a package's name from its folder, with `kernels/` linked under the name that imports use.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p .mypy_cache/packages
ln -sfn ../../kernels .mypy_cache/packages/sot_kernels
MYPYPATH=.mypy_cache/packages exec "${PYTHON:-python}" -m mypy "$@"
