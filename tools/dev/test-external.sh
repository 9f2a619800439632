#!/usr/bin/env bash
# Usage: tools/dev/test-external.sh
#
# Runs the tests that set autosched against other people's software: Triton's and
# IREE's kernels in the emulator, the HIP binding against HIP's own headers and
# libraries, the wheel with PyTorch and pretrained models, and tuning over sshd
# and Ray on loopback. The first run downloads 5 GB into .cache/external. It
# needs Debian 12's apt, and micromamba for conda-forge's HIP; nothing is
# installed system-wide.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../common.sh"
take_no_arguments "$@"

external=$root/.cache/external

fetch_triton() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check triton==3.9.0 numpy==2.4.6
}

fetch_torch() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check expecttest==0.3.0 \
    iree-base-compiler==3.14.0 onnx==1.24.0 onnxruntime==1.32.0 \
    onnxscript==0.7.2 pytest==9.2.0 timm==1.0.32 torch==2.16.0 \
    torchvision==0.29.2 transformers==5.27.1
  HF_HOME=$1/models "$1/bin/python" "$root/test/External/Python/Inputs/fetch_models.py"
}

fetch_iree() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check iree-base-compiler==3.14.0
}

fetch_ray() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check ml_dtypes \
    numpy==2.4.6 psutil==7.2.2 ray==2.60.0
}

# Usage: unpack FOLDER DEBIAN-PACKAGE...
unpack() {
  local package
  mkdir "$1"
  (cd "$1" && apt-get download -qq "${@:2}")
  for package in "$1"/*.deb; do
    dpkg-deb --extract "$package" "$1" && rm "$package"
  done
}

# The packages that HIP 5.2 needs beyond a base system.
fetch_hip5() {
  unpack "$1" libamdhip64-dev libamdhip64-5 libamd-comgr2 libhsa-runtime64-1 \
    libhsakmt1 libllvm15 libdrm2 libdrm-amdgpu1 libelf1 libnuma1
}

fetch_openssh() {
  unpack "$1" openssh-client openssh-server libnss-wrapper libwrap0 libnsl2
}

# conda-forge's HIP has no headers, but those of 6.2 come with an older Triton.
fetch_hip6_headers() {
  "$external/triton/bin/pip" install --quiet --disable-pip-version-check \
    --no-deps --target "$1/wheel" triton==3.4.0
  mv "$1/wheel/triton/backends/amd/include" "$1"
  rm -r "$1/wheel"
}

fetch_hip6() {
  have micromamba || die "micromamba is needed to fetch HIP 6.3 from conda-forge"
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge \
    hip-runtime-amd=6.3.3
}

mkdir -p "$external"
for name in triton iree torch ray openssh hip5 hip6 hip6_headers; do
  [[ -f $external/$name/fetched ]] && continue
  say "Fetching $name into $external"
  rm -rf "${external:?}/$name"
  "fetch_$name" "$external/$name"
  touch "$external/$name/fetched"
done
"$root/tools/setup.sh"
rm -f "$build"/dist/autosched-*.whl
"$root/tools/build-wheel.sh"
"$external/torch/bin/pip" install --quiet --disable-pip-version-check \
  --force-reinstall --no-deps "$build"/dist/autosched-*.whl
exec "$root/tools/test.sh" test/External --param "external=$external" \
  --timeout=7200
