#!/usr/bin/env bash
# Usage: tools/build-wheel.sh [PIP-OPTION...]
#
# Builds a wheel that holds LLVM and every other library it needs, and puts it
# in build/dist. A second run builds only what has changed.
#
#   PYTHON   the Python to build for, instead of python3

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"
case ${1-} in -h | --help) usage && exit ;; esac

work=$build/wheel
rm -rf "$work/plain"
# The build's own tools stay in one place, or each run would rebuild everything.
"${PYTHON:-python3}" -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH
pip install --quiet --disable-pip-version-check auditwheel==6.8.2 \
  nanobind==3.1.0 patchelf==0.19.3.0 scikit-build-core==1.2.1
export SKBUILD_BUILD_DIR=${SKBUILD_BUILD_DIR:-"$work/{cache_tag}"}
pip wheel --no-deps --no-build-isolation --wheel-dir "$work/plain" "$@" "$root"
auditwheel repair --wheel-dir "$build/dist" "$work"/plain/*.whl
