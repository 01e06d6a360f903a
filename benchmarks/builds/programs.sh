# shellcheck shell=bash
# How each program of run.sh is fetched, built and edited. The current folder is its work folder.

# The flags of each way to build C and C++. All have line tables, which heapsplit would add.
declare -A c_flags=([ordinary]='-flto=thin' [thin]='-flto=thin' [fat]='' [whole]='-flto')
# Cargo's `lto` for each way to build Rust. Only cargo's default is a way of its own.
declare -A rust_lto=([default]=false [ordinary]=thin [thin]=false [whole]=fat)

# unpack NAME WAY: leaves a clean, configured copy of the sources in NAME-WAY, with no cache.
unpack() {
  local folder=$1-$2
  rm -rf "$folder"
  case $1 in
    sessions)
      mkdir "$folder"
      cp -r "${examples:?}"/sessions/{Cargo.*,src} "$folder"
      cargo fetch --quiet --manifest-path "$folder/Cargo.toml" ;;
    redis) fetch_debian redis && cp -r redis "$folder" ;;
    xapian)
      fetch_debian xapian-core
      cp -a xapian-core "$folder"
      (cd "$folder" && ./configure --disable-{shared,documentation} CC=clang-22 CXX=clang++-22 CXXFLAGS=-O2) ;;
  esac
}

# build NAME WAY OPTION...: writes NAME-WAY/program. The options are heapsplit's, if it has a part.
build() (
  name=$1 way=$2 options=("${@:3}")
  cd "$name-$way" || exit
  export HEAPSPLIT_CACHE=$PWD/cache
  if [[ $name == sessions ]]; then
    export CARGO_PROFILE_RELEASE_LTO=${rust_lto[$way]}
    case ${options[0]:-} in
      '') cargo rustc --release --bin sessions -- ${RUNTIME:+"-Clink-arg=$RUNTIME"} && cp target/release/sessions program ;;
      --record) cargo heapsplit record --no-run && cp target/heapsplit/sessions.recorder program ;;
      *) cargo heapsplit build "${options[@]}" && cp target/heapsplit/sessions program ;;
    esac
    return
  fi
  flags="${c_flags[$way]} -gline-tables-only"
  if ((${#options[@]})); then
    cc="heapsplit cc ${options[*]} $flags" cxx="heapsplit c++ ${options[*]} $flags" link=
  else
    cc="clang-22 $flags" cxx="clang++-22 $flags" link="-fuse-ld=lld -Wl,--thinlto-cache-dir=$PWD/cache ${RUNTIME:-}"
  fi
  make=(make -j "$(nproc)" AR=llvm-ar-22 RANLIB=llvm-ranlib-22)
  if [[ $name == redis ]]; then
    rm -f src/redis-server
    "${make[@]}" -C src MALLOC=libc CC="$cc" REDIS_LD="$cc $link" redis-server && cp src/redis-server program
  else
    rm -f examples/simpleindex
    "${make[@]}" CC="$cc" CXX="$cxx" CXXLD="$cxx $link" examples/simpleindex && cp examples/simpleindex program
  fi
)

# edit NAME WAY NUMBER: adds a line to a function that the program spends its time in.
edit() {
  case $1 in
    sessions) sed -i "/document.reads += 1;/a std::hint::black_box($3);" "$1-$2/src/main.rs" ;;
    redis) sed -i "/^void setCommand(/a if (c->argc == 100$3) return;" "$1-$2/src/t_string.c" ;;
    xapian) sed -i "/^\s*if (term.size() > max_word_length) return true;/a if (term.size() == 6$3) return true;" \
      "$1-$2/queryparser/termgenerator_internal.cc" ;;
  esac
}

# exercise NAME SIZE SEED COMMAND...: prints the peak and after-peak MiB and the CPU seconds.
exercise() {
  if [[ $1 != xapian ]]; then
    prepare "${@:1:3}"
    run server result "${@:4}"
    return
  fi
  driver "${drivers:?}" book book
  ./book "$2" "$3" >book.md
  rm -rf index
  # shellcheck disable=SC2016,SC2034
  arguments=(index) && run control result sh -c 'exec "$@" <book.md' sh "${@:4}"
}
