#!/usr/bin/env bash
# Installs the committed state of this repository as a user would, deletes the sources, and runs
# every command. Each way takes a full release build, so the tests do not run this.
# Usage: check-install.sh git | package | debian
#   git      cargo install --git
#   package  from the crates that `cargo package --workspace` builds
#   debian   in a fresh Debian root with only Rust and gcc; needs root and debootstrap
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
git clone --quiet "$(dirname "$0")/.." "$work/source"
cp -r "$work/source/examples" "$work/source/crates/affine-fuse/tests/cases/sibling_reduction.mlir" \
  "$work/source/crates/spirv-inline/tests/cases/early_return.comp" "$work"
cd "$work"
commands=(heapsplit spirv-inline affine-fuse)

from_git() {
  cargo install --locked --root installed --target-dir source/target --git "file://$work/source" "${commands[@]}"
}

from_packages() {
  cargo package --locked --workspace --manifest-path source/Cargo.toml --target-dir source/target
  mkdir source/unpacked
  for crate in source/target/package/*.crate; do tar -xzf "$crate" -C source/unpacked; done
  mv source/unpacked packages
  rm -rf source
  mv packages source
  # In place of a registry that holds them.
  local patches=() folder name
  for folder in "$work"/source/heapsplit-[a-z]*; do
    name=$(basename "${folder%-*}")
    patches+=(--config "patch.crates-io.$name.path='$folder'")
  done
  for name in "${commands[@]}"; do
    cargo install --root installed --target-dir source/target "${patches[@]}" --path source/"$name"-[0-9]*
  done
}

run_everything() {
  rm -rf source
  unset "${!CARGO_PROFILE_@}"
  PATH=$work/installed/bin:$PATH
  for command in "${commands[@]}" cargo-heapsplit; do "$command" --version; done
  heapsplit clone examples/annotated/service.ll -o split.ll
  heapsplit verify examples/annotated/service.ll split.ll
  (cd examples/cold-index && cargo heapsplit record && cargo heapsplit build --min-hinted 95%)
  HEAPSPLIT_STATS=1 examples/cold-index/target/heapsplit/cold-index 2>&1 | grep ': cold: [1-9]'
  make -C examples/c-store CC="heapsplit cc --record"
  examples/c-store/app
  make -C examples/c-store -B CC="heapsplit cc --use $work/heapsplit.profile"
  HEAPSPLIT_STATS=1 examples/c-store/app 2>&1 | grep ': cold: [1-9]'
  glslangValidator --quiet -V early_return.comp -o shader.spv
  spirv-inline shader.spv -o inlined.spv
  spirv-val inlined.spv
  affine-fuse sibling_reduction.mlir -o fused.mlir 2>&1 | grep "pairs fused 1"
}

in_fresh_debian() {
  debootstrap --variant=minbase --include=gcc,libc6-dev bookworm root >/dev/null
  local toolchain
  toolchain=$(rustc --print sysroot)
  cp -a "$toolchain/bin" "$toolchain/lib" root/usr/local
  # The root has no network, so it gets the dependencies' sources.
  mkdir source/.cargo
  (cd source && cargo vendor --locked --respect-source-config 2>/dev/null >../vendor.toml)
  mv vendor.toml source/.cargo/config.toml
  mv source root/source
  unshare --root=root --pid --fork --mount-proc env -i CARGO_HOME=/usr/local \
    PATH=/usr/local/bin:/usr/bin bash -euxo pipefail -c '
      cd /source && cargo install --locked --path crates/heapsplit
      mv examples/cold-index / && cd /cold-index && rm -rf /source
      cargo heapsplit record && cargo heapsplit build
      HEAPSPLIT_STATS=1 target/heapsplit/cold-index 2>&1 | grep ": cold: [1-9]"'
}

case ${1-} in
git) from_git; run_everything ;;
package) from_packages; run_everything ;;
debian) in_fresh_debian ;;
*) echo "usage: $0 git | package | debian" >&2; exit 2 ;;
esac
echo "ok: $1"
