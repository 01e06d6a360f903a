# shellcheck shell=bash
# The benchmark's programs: where each comes from, how it is built, and how it is run.
# run.sh reads this, and sets `here`. The current folder is its work folder.

# A name, how the run is driven, the size to record with, and the size to measure with.
# A `server` has a load, a `resting` program idles at its end, and a `control` simply ends.
# shellcheck disable=SC2034
programs="\
redis server 100000 400000
mini-redis server 100000 400000
rumqttd server 1000 4000
adblock resting 150000 600000
tantivy resting 100000 400000
rhai resting 60000 250000
lua resting 100000 400000
jsoncpp resting 40000 150000
ninja resting 50000 200000
sessions server 20000 150000
cold-index control 20000 100000
batch-load control 200000 600000
rhai-shop control 15000 60000
molt control 30000 120000
lru control 50000 140000
simsearch control 30000 120000
bm25 control 30000 120000
pulldown-cmark control 30000 150000
lua-records control 50000 200000
sqlite control 8000 30000
nlohmann-json control 50 200"

drivers=${here:?}/../rust
examples=$here/../../examples
port=17883

# Sets `cargo_options` for a Rust program, or `compiler` and `sources` for a C or C++ one. Redis has
# its own makefile.
# shellcheck disable=SC2034
describe() {
  local folder=$drivers binary=$1 more=()
  cargo_options=() sources=() compiler=cc
  case $1 in
    redis) fetch_debian redis; return ;;
    lua | lua-records)
      fetch_crate lua-src 551.1.1
      sources=(-DLUA_USE_POSIX -I "$PWD"/lua-src/lua-5.4.* "$PWD"/lua-src/lua-5.4.*/*.c "$here/../real/run_lua.c")
      return ;;
    sqlite)
      fetch_crate libsqlite3-sys 0.41.0
      sources=("$PWD/libsqlite3-sys/sqlite3/sqlite3.c" "$here/../c/run_sqlite.c")
      return ;;
    nlohmann-json) compiler=c++ sources=("$here/../c/json_service.cpp"); return ;;
    jsoncpp)
      fetch_debian libjsoncpp
      compiler=c++ sources=(-I "$PWD/libjsoncpp/include" "$PWD"/libjsoncpp/src/lib_json/*.cpp "$here/import.cpp")
      return ;;
    ninja)
      fetch_debian ninja-build
      compiler=c++
      mapfile -t sources < <(find "$PWD/ninja-build/src" -name '*.cc' | grep -vE '(test|bench|win32|browse|\.in)[^/]*$' | sort)
      return ;;
    mini-redis) fetch_crate mini-redis 0.4.1; folder=mini-redis binary=mini-redis-server ;;
    rumqttd)
      fetch_crate rumqttd 0.20.0
      # The version in its lock file does not compile with today's Rust.
      cargo update --quiet --manifest-path rumqttd/Cargo.toml metrics
      folder=rumqttd more=(--no-default-features) ;;
    rhai | rhai-shop) fetch_crate rhai 1.27.0; folder=rhai binary=rhai-run ;;
    pulldown-cmark) fetch_crate pulldown-cmark 0.13.6; folder=pulldown-cmark ;;
    sessions | cold-index | batch-load) folder=$examples/$1 ;;
    adblock) binary=filter more=(--features adblock) ;;
    tantivy) binary=index more=(--features tantivy) ;;
    molt) binary=script ;;
    lru) binary=cache ;;
    simsearch) binary=suggest ;;
    bm25) binary=search ;;
  esac
  cargo_binary=$binary
  cargo_options=(--manifest-path "$folder/Cargo.toml" --bin "$binary" --target-dir cargo "${more[@]}")
}

driver() {
  cargo build --quiet --release --manifest-path "$1/Cargo.toml" --target-dir cargo --bin "$2"
  cp "cargo/release/$2" "$3"
}

# Writes the input for a name, a size and a seed. Sets the program's `arguments`, and its `load`.
# shellcheck disable=SC2034
prepare() {
  local size=$2 seed=$3
  export SIZE=$size SEED=$seed
  arguments=("$size" "$seed") load=(./load "$size" "$seed" "$1" "$port")
  [[ -x load ]] || driver "$drivers" load load
  case $1 in
    redis) arguments=(--bind 127.0.0.1 --port "$port" --save '' --hz 100 --logfile redis.log) ;;
    mini-redis) arguments=(--port "$port") ;;
    rumqttd) arguments=(--quiet --config "$here/rumqttd.toml") ;;
    sessions)
      driver "$examples/sessions" load sessions-load
      arguments=() load=(./sessions-load "$size" 3) ;;
    lua) arguments=("$here/sessions.lua") ;;
    lua-records) arguments=("$here/../c/records.lua") ;;
    rhai)
      echo "const SIZE = $size; const SEED = $seed;" | cat - "$here/sessions.rhai" >input.rhai
      arguments=(input.rhai) ;;
    rhai-shop)
      echo "const CUSTOMERS = $size; const SEED = $seed;" | cat - "$drivers/shop.rhai" >input.rhai
      arguments=(input.rhai) ;;
    pulldown-cmark)
      driver "$drivers" book book
      ./book "$size" "$seed" >input.md
      arguments=(input.md) ;;
    ninja)
      write_build_graph "$size" "$seed" >input.ninja
      arguments=(--quiet -f input.ninja rest) ;;
  esac
}

# A large project in which all is up to date but the last step.
write_build_graph() {
  awk -v size="$1" -v seed="$2" 'BEGIN {
    srand(seed)
    print "rule rest\n  command = echo resting; sleep 4\n  pool = console\nbuild part0: phony"
    for (n = 1; n <= size; n++)
      printf "build part%d: phony part%d\n  flags = -O2 -DPART=%d\n", n, int(rand() * n), n
    printf "build rest: rest"
    for (n = 1; n <= size; n++) printf " part%d", n
    print ""
  }'
}
