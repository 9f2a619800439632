#!/usr/bin/env bash
# Usage: tools/setup.sh
#
# Installs what is missing and builds autosched into build/. System packages
# come from apt, as root or through sudo; Python packages go into .cache/venv.
#
#   MLIR_DIR   the lib/cmake/mlir folder of an MLIR 22 to use instead of Debian's
#   CC, CXX    compilers for a new build folder, instead of clang 22

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"
take_no_arguments "$@"

packages=(ca-certificates ccache clang-22 clang-format-22 clang-tidy-22 cmake
  libclang-22-dev libsqlite3-dev libxgboost-dev libzstd-dev lld-22 ninja-build
  python3-dev python3-venv zlib1g-dev)
mlir_packages=(liblld-22-dev libmlir-22-dev llvm-22-dev llvm-22-tools
  mlir-22-tools)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_system_packages() {
  local package missing=() unknown=()
  for package; do
    dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -x installed >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || have sudo ||
    die "there is no sudo; as root, run: apt-get install ${missing[*]}"

  say "Installing ${missing[*]}"
  as_root apt-get update -qq ||
    say "Some package lists could not be updated; going on with the others"
  for package in "${missing[@]}"; do
    apt-cache show "$package" &>/dev/null || unknown+=("$package")
  done
  ((${#unknown[@]} == 0)) ||
    die "apt does not know ${unknown[*]}. Debian 12 has LLVM 22 in its" \
      "bookworm-security suite; for other releases and for Ubuntu, add the" \
      "LLVM project's apt repository."
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends "${missing[@]}"
}

# Without apt, we can only say what is missing.
check_system_tools() {
  local tool missing=()
  for tool in cmake ninja python3 "${CC:-clang-22}" "${CXX:-clang++-22}"; do
    have "$tool" || missing+=("$tool")
  done
  [[ ${MLIR_DIR-} ]] || missing+=("MLIR 22 (set MLIR_DIR)")
  ((${#missing[@]} == 0)) ||
    die "packages can be installed only with apt, and this system lacks:" \
      "${missing[*]}. docs/development.md lists what the build needs."
}

install_python_packages() {
  local requirements=$root/tools/requirements.txt stamp=$venv/installed wanted
  # A virtual environment does not survive a move, so its path counts too.
  wanted=$(echo "$venv" && cat "$requirements")
  [[ -x $venv/bin/python && -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "Python 3.11 or later is needed, but python3 is $(python3 --version)"
  say "Installing Python packages in $venv"
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
  echo "$wanted" >"$stamp"
}

# Whether the build folder is ready for ninja, with the MLIR that was asked for.
is_configured() {
  [[ -f $build/build.ninja && -f $build/CMakeCache.txt ]] || return 1
  [[ -z ${MLIR_DIR-} ||
    $(sed -n 's/^MLIR_DIR:[A-Z]*=//p' "$build/CMakeCache.txt") == "$MLIR_DIR" ]]
}

configure() {
  local kind options=(-DCMAKE_C_COMPILER="${CC:-clang-22}"
    -DCMAKE_CXX_COMPILER="${CXX:-clang++-22}")
  [[ -z ${MLIR_DIR-} ]] || options+=(-DMLIR_DIR:PATH="$MLIR_DIR")
  if have ccache; then
    # ccache ignores files that use a precompiled header unless told this.
    local sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime
    options+=("-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_DEPEND=1;CCACHE_SLOPPINESS=$sloppiness;ccache")
  fi
  if [[ -z ${CXX-} ]] && have ld.lld-22; then
    for kind in EXE MODULE SHARED; do
      options+=("-DCMAKE_${kind}_LINKER_FLAGS=-fuse-ld=lld-22")
    done
  fi
  say "Configuring $build"
  # An old cache would mix the LLVM of one install with the MLIR of another.
  rm -f "$build/CMakeCache.txt" "$build/build.ninja"
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING "${options[@]}"
}

if [[ ${MLIR_DIR-} ]]; then
  [[ -f $MLIR_DIR/MLIRConfig.cmake ]] ||
    die "MLIR_DIR is '$MLIR_DIR', which holds no MLIRConfig.cmake"
  MLIR_DIR=$(cd "$MLIR_DIR" && pwd)
else
  packages+=("${mlir_packages[@]}")
fi

if have apt-get && have dpkg-query; then
  install_system_packages "${packages[@]}"
else
  check_system_tools
fi
install_python_packages
is_configured || configure
ninja -C "$build" -j "$(nproc)" all autosched-reference >&2
