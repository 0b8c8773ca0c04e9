# shellcheck shell=bash
# shellcheck disable=SC2034  # the package lists are for the scripts that source this file
# What the scripts share: the packages they need, and the build.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=${BUILD_DIR:-$root/build}

build_packages=(g++ make cmake pkg-config libibumad-dev libibmad-dev libibverbs-dev libboost-program-options-dev
  libspdlog-dev libfmt-dev nlohmann-json3-dev libsqlite3-dev librdmacm-dev libmnl-dev libncurses-dev
  libmicrohttpd-dev libre2-dev zlib1g-dev libzip-dev libpugixml-dev liblldpctl-dev)
fabric_packages=(ibsim-utils libumad2sim0 opensm python3)
bench_packages=(catch2 infiniband-diags time chromium)
test_packages=(catch2 python3-pytest python3-pytest-xdist sqlite3 infiniband-diags man-db dpkg-dev file bash-completion prometheus prometheus-node-exporter
  graphviz qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers rdmacm-utils tmux chromium
  ethtool lldpd perftest mstflint ibutils python3-openpyxl systemd rpm lintian rpmlint python3-yaml slurmd slurmctld slurm-client
  libmonitoring-plugin-perl)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck flake8 mypy node-typescript git)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The names on RHEL, Rocky and Fedora, where they differ from Debian's. An empty one has no counterpart there.
declare -A dnf_names=(
  [g++]=gcc-c++ [pkg-config]=pkgconf-pkg-config [libibumad-dev]=rdma-core-devel [libibmad-dev]=rdma-core-devel
  [libibverbs-dev]=rdma-core-devel [librdmacm-dev]=rdma-core-devel [libboost-program-options-dev]=boost-devel
  [libspdlog-dev]=spdlog-devel [libfmt-dev]=fmt-devel [nlohmann-json3-dev]=json-devel [libsqlite3-dev]=sqlite-devel
  [libmnl-dev]=libmnl-devel [libncurses-dev]=ncurses-devel [libmicrohttpd-dev]=libmicrohttpd-devel
  [libre2-dev]=re2-devel [zlib1g-dev]=zlib-devel [liblldpctl-dev]=lldpd-devel [ibsim-utils]=ibsim
  [libzip-dev]=libzip-devel [libpugixml-dev]=pugixml-devel [ibutils]=''
  [libumad2sim0]=ibsim [catch2]=catch-devel [sqlite3]=sqlite [prometheus]=golang-github-prometheus
  [prometheus-node-exporter]=node-exporter [busybox-static]=busybox [xz-utils]=xz [iproute2]=iproute
  [ibverbs-providers]=libibverbs [rdmacm-utils]=librdmacm-utils [rpm]=rpm-build [lintian]='' [clang-19]=clang
  [clang-format-19]=clang-tools-extra [clang-tidy-19]=clang-tools-extra [shellcheck]=ShellCheck
  [flake8]=python3-flake8 [mypy]=python3-mypy [node-typescript]=typescript
  [libclang-rt-19-dev]=compiler-rt [python3-yaml]=python3-pyyaml
  [slurmd]=slurm-slurmd [slurmctld]=slurm-slurmctld [slurm-client]=slurm [libmonitoring-plugin-perl]=perl-Monitoring-Plugin
)
case $(rpm --eval '%{?rhel}' 2>/dev/null) in 8 | 9) dnf_names[g++]=gcc-toolset-12-gcc-c++ ;; esac
has_apt=$(command -v apt-get || true)

# Prints the dnf command for those that are missing. It installs nothing, since some need a repository turned on.
name_dnf_packages() {
  local package missing=()
  for package; do
    package=${dnf_names[$package]-$package}
    [[ -z $package || " ${missing[*]} " == *" $package "* ]] || rpm -q --quiet --whatprovides "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Some packages are missing. On RHEL and Rocky, turn on EPEL and CRB (PowerTools on 8). Then run:" >&2
  echo "  sudo dnf install ${missing[*]}" >&2
}

# Installs those of the Debian packages that are missing. Elsewhere it lists them, and tries without.
need_packages() {
  if [[ -z $has_apt ]]; then
    if command -v dnf >/dev/null; then
      name_dnf_packages "$@"
    else
      echo "Neither apt nor dnf is here: make sure that you have the equivalents of Debian's $*" >&2
    fi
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
    [[ $package =~ ^(opensm|lldpd|prometheus.*|slurmd|slurmctld)$ && -d /run/systemd/system ]] || continue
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

# SANITIZER_CXX names another compiler for it.
build_with_sanitizers() {
  build_in "$build-asan" -DFABRIC_DIAGS_TESTS=ON -DFABRIC_DIAGS_WERROR=ON ${SANITIZER_CXX:+"-DCMAKE_CXX_COMPILER=$SANITIZER_CXX"} \
    -DFABRIC_DIAGS_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1
}
