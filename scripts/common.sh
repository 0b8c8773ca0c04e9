# shellcheck shell=bash
# shellcheck disable=SC2034  # the package lists are for the scripts that source this file
# What the scripts share: the packages they need, and the build.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=${BUILD_DIR:-$root/build}

build_packages=(g++ make cmake pkg-config libibumad-dev libibmad-dev libibverbs-dev libboost-program-options-dev
  libspdlog-dev libfmt-dev nlohmann-json3-dev libsqlite3-dev librdmacm-dev libmnl-dev libncurses-dev
  libmicrohttpd-dev libzstd-dev zlib1g-dev liblldpctl-dev)
fabric_packages=(ibsim-utils libumad2sim0 opensm python3)
bench_packages=(catch2 infiniband-diags time)
test_packages=(catch2 python3-pytest python3-pytest-xdist sqlite3 infiniband-diags man-db dpkg-dev file bash-completion prometheus prometheus-node-exporter
  graphviz qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers rdmacm-utils tmux chromium
  ethtool lldpd mstflint)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck flake8 mypy git)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are missing. Elsewhere it lists them, and tries without.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "Not a Debian system: make sure that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}" >&2
  # Debian starts these as services when they are installed. A real fabric must not get a second subnet manager.
  for package in "${missing[@]}"; do
    [[ $package =~ ^(opensm|lldpd|prometheus.*)$ && -d /run/systemd/system ]] || continue
    echo "Masking $package.service: only its program is needed" >&2
    as_root systemctl mask "$package.service"
  done
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >&2
}

# build_in DIRECTORY [CMAKE-OPTION...]. TARGET narrows what is built.
build_in() {
  local directory=$1
  shift
  cmake -S "$root" -B "$directory" --log-level=WARNING "$@" >&2
  cmake --build "$directory" --parallel "$(nproc)" ${TARGET:+--target "$TARGET"} >&2
}

build_with_sanitizers() {
  build_in "$build-asan" -DFABRIC_DIAGS_TESTS=ON -DFABRIC_DIAGS_WERROR=ON \
    -DFABRIC_DIAGS_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1
}
