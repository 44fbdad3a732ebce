# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing into the cache folder, and builds. Needs python3 with pip.
set -euo pipefail

root=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/weft
toolchain=$cache/env
cargo_target=$cache/cargo
oldest_rust=1.90

export PATH=$toolchain/bin:$cache/rust/bin:$PATH
export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root
# Adds lavapipe to the system's Vulkan drivers. weft picks it only when there is no GPU.
export VK_ADD_DRIVER_FILES=${VK_ADD_DRIVER_FILES:+$VK_ADD_DRIVER_FILES:}$toolchain/share/vulkan/icd.d

# locked COMMAND... runs a step that writes to the cache, one at a time. Stdin and stdout are left for weft.
locked() {
  mkdir -p "$cache"
  (
    [[ ${WEFT_LOCKED:-} == "$cache" ]] || flock 9 # A build calls scripts/toolchain, which must not wait for it.
    export WEFT_LOCKED=$cache
    cd "$root"
    "$@"
  ) 9>"$cache/lock" </dev/null >&2
}

# install_environment NAME FILE makes $cache/NAME match a conda environment file.
install_environment() {
  local prefix=$cache/$1 file=$root/$2 installer=$cache/installer
  cmp -s "$file" "$prefix/installed.yml" && return
  if ! PYTHONPATH=$installer python3 -c 'import rattler, yaml' 2>/dev/null; then
    echo "weft: installing into $installer: py-rattler, PyYAML"
    PIP_ROOT_USER_ACTION=ignore python3 -E -m pip install --quiet --upgrade --target "$installer" \
      py-rattler==0.30.0 PyYAML==6.0.3
  fi
  PYTHONPATH=$installer python3 "$root/scripts/install_environment.py" "$file" "$prefix" "$cache/downloads"
  cp "$file" "$prefix/installed.yml"
}

install_python() { install_environment venv scripts/environments/python.yml; }

# Node.js, and OpenAI's client for it, which has no dependencies.
install_node() {
  local version=7.83.0
  install_environment node scripts/environments/node.yml
  grep -qs "\"version\": \"$version\"" "$cache/node/lib/node_modules/openai/package.json" && return
  echo "weft: installing into $cache/node: openai@$version"
  PATH=$cache/node/bin:$PATH npm install --silent --global --prefix "$cache/node" --ignore-scripts "openai@$version"
}

install_rust() {
  local version
  version=$(cargo --version 2>/dev/null | cut -d' ' -f2) || version=0
  if [[ -d $cache/rust ]] || ! printf '%s\n' "$oldest_rust" "$version" | sort --check=quiet --version-sort; then
    install_environment rust scripts/environments/rust.yml
  fi
}

install_toolchain() {
  install_environment env environment.yml
  install_rust
}

# Checkouts share cargo's folder, so that the dependencies are built once. Cargo cannot tell one checkout's bridge from
# another's, so the bridge's own crates are dropped whenever the folder changes hands.
claim_cargo_target() {
  local owner=$cargo_target/checkout crate profile
  [[ -f $owner && $(<"$owner") == "$root" ]] && return
  for crate in bridge/*/Cargo.toml; do
    for profile in dev release; do
      cargo clean --quiet --manifest-path "$crate" --target-dir "$cargo_target" --profile "$profile" \
        --package "$(cargo pkgid --manifest-path "$crate")"
    done
  done
  mkdir -p "$cargo_target"
  echo "$root" >"$owner"
}

configure() {
  cmake --fresh --preset release --toolchain "$root/cmake/toolchain.cmake" --log-level=WARNING \
    -DWEFT_CARGO_TARGET_DIR="$cargo_target" "$@"
}

# has_option NAME tells whether the build folder is configured, with this option on.
has_option() { [[ -f build/build.ninja ]] && grep -q "^$1:BOOL=ON" build/CMakeCache.txt; }

# build TARGET prints nothing when there is nothing to do.
build() {
  install_toolchain
  has_option WEFT_SELF_CONTAINED || configure
  claim_cargo_target
  cmake --build --preset release --target "$1" | sed -u '/Re-checking globbed directories/d; /no work to do/d'
}

# Builds everything, with the Python package in build/python.
build_with_python() {
  install_toolchain
  install_python
  if ! has_option WEFT_SELF_CONTAINED || ! has_option WEFT_BUILD_PYTHON; then
    configure -DWEFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$cache/venv/bin/python"
  fi
  build all
}
