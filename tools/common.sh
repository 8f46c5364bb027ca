# shellcheck shell=bash
# What the scripts in this folder share. They run from any directory.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

# Debian's packages of the libraries that the product, and then its tests, are built with.
# shellcheck disable=SC2034
product_libraries=(libflatbuffers-dev libzstd-dev libxxhash-dev libcli11-dev libdw-dev libelf-dev libfmt-dev
  libsimdjson-dev libsqlite3-dev nlohmann-json3-dev robin-map-dev zlib1g-dev libprotozero-dev libutfcpp-dev node-d3)
# shellcheck disable=SC2034
test_libraries=(libgtest-dev libunwind-dev libaio-dev liburing-dev)

say() { printf '%s\n' "$*" >&2; }
fail() {
  say "$(basename "$0"): $*"
  exit 1
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu, so nothing is installed. The equivalents of these packages are needed:"
    say "  $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo here; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  mkdir -p "$build"
  {
    flock 9  # apt refuses to wait for another, and the tests' packages are installed beside the build's
    # One unreachable repository fails the update, yet the packages may all come from the others.
    "${as_root[@]}" apt-get -qq update >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${missing[@]}" \
      >/dev/null </dev/null 9>&-
  } 9>"$build/apt.lock"
}

# Installs pinned Python packages in build/venv, whose programs are then in $python_bin.
python_bin=$build/venv/bin
need_python_packages() {
  local record=$build/venv/installed package missing=()
  for package in "$@"; do
    grep -qxF "$package" "$record" 2>/dev/null || missing+=("$package")
  done
  need_venv
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  "$python_bin/pip" install --quiet --disable-pip-version-check "${missing[@]}" >&2
  printf '%s\n' "${missing[@]}" >>"$record"
}

need_venv() {
  [[ ! -x $python_bin/pip ]] || return 0
  need_packages python3 python3-venv ca-certificates
  # The system's own, since that is the one that the packages above complete.
  PATH=/usr/bin:$PATH python3 -m venv "$build/venv"
}

# Installs the stock engines whose scripts are named; '*' is all.
need_engines() {
  local name script
  for name in "$@"; do
    for script in "$root"/tests/engines/install/$name.sh; do
      # shellcheck source=/dev/null
      source "$script"
    done
  done
}

# Installs packages of conda-forge in build/NAME, once: need_conda_packages NAME PACKAGE...
need_conda_packages() {
  local place=$build/$1
  [[ $(cat "$place/installed" 2>/dev/null) != "${*:2}" ]] || return 0
  command -v micromamba >/dev/null || fail "this needs micromamba: https://mamba.readthedocs.io"
  say "Installing ${*:2}"
  micromamba create --quiet --yes --prefix "$place" --channel conda-forge "${@:2}" >/dev/null
  echo "${*:2}" >"$place/installed"
}
