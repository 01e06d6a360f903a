# shellcheck shell=bash
# Other people's programs, from the package registries, unpacked in the current folder.

# Unpacks a crate, to build it as it is.
fetch_crate() {
  [[ -d $1 ]] && return
  mkdir -p fetch
  touch fetch/lib.rs
  printf '%s\n' '[package]' 'name = "fetch"' 'edition = "2024"' '[lib]' 'path = "lib.rs"' \
    '[dependencies]' "$1 = { version = \"=$2\", default-features = false }" '[workspace]' >fetch/Cargo.toml
  cargo vendor --quiet --respect-source-config --manifest-path fetch/Cargo.toml fetch/vendor
  mv "fetch/vendor/$1" .
  grep -q '^\[workspace' "$1/Cargo.toml" || echo '[workspace]' >>"$1/Cargo.toml"
}

fetch_debian() {
  [[ -d $1 ]] && return
  apt-get source -qq --download-only "$1"
  dpkg-source --extract "$1"_*.dsc "$1" >/dev/null
}
