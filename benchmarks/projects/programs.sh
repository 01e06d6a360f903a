# shellcheck shell=bash
# Twenty popular programs, and a smoke test of each. run.sh reads this.

# A crate, its version, its binary, the C inside it, and its features.
# shellcheck disable=SC2034
crates="\
choose 1.3.7 choose -
hexyl 0.17.0 hexyl -
b3sum 1.8.7 b3sum assembly
zeekstd_cli 0.4.5 zeekstd zstd
rustls-cert-gen 0.2.0 rustls-cert-gen ring
mcfly 0.9.4 mcfly SQLite
fd-find 10.5.0 fd jemalloc use-jemalloc
oxipng 10.2.1 oxipng libdeflate
xsv 0.13.0 xsv -
pastel 0.12.0 pastel -
zoxide 0.10.0 zoxide -
sd 1.0.0 sd -
hyperfine 1.20.0 hyperfine -
ripgrep 15.2.0 rg -"

# A Debian source package, its build system, and its program within the build folder.
# shellcheck disable=SC2034
packages="\
tree make tree
lz4 make programs/lz4
cmark CMake src/cmark
pkgconf Meson pkgconf
jq Autotools jq
gzip Autotools gzip"

write_inputs() {
  mkdir -p inputs/tree/{a..h}/{a..h}
  touch inputs/tree/{a..h}/{a..h}/{1..20}.txt
  awk 'BEGIN {
    print "id,town,score"
    for (n = 1; n <= 100000; n++) printf "%d,town%d,%d\n", n, n * 7919 % 500, n * 104729 % 1000
  }' >inputs/table.csv
  awk -F, '{ printf "## %s\n\n- *%s* has [%s](#%s)\n\n", $1, $2, $3, $2 }' inputs/table.csv >inputs/notes.md
  printf '%s\n' 'prefix=/opt' 'Name: top' 'Description: top' 'Version: 2' 'Requires: base >= 1' \
    'Libs: -ltop' >inputs/top.pc
  printf '%s\n' 'Name: base' 'Description: base' 'Version: 1.5' 'Libs: -lbase' 'Cflags: -DBASE' >inputs/base.pc
  cp "${here:?}/../../docs/report.png" inputs/
}

# smoke NAME PROGRAM: runs in an empty folder beside inputs/, and prints what must not differ.
smoke() {
  local run=$2 table=../inputs/table.csv
  case $1 in
    choose) "$run" -f , 2 1 -i $table ;;
    hexyl) "$run" --color always $table ;;
    b3sum) "$run" ../inputs/*.* >sums && "$run" --check sums && cat sums ;;
    zeekstd_cli) "$run" compress $table -o table.zst && "$run" decompress -c table.zst && cat table.zst ;;
    rustls-cert-gen)
      "$run" --output . --server-auth --san localhost --ecdsa-p256 &&
        openssl verify -CAfile root-ca.pem cert.pem && openssl x509 -noout -subject -in cert.pem ;;
    mcfly)
      sed -n '2,3000s/^/echo /p' $table >shell.history
      HOME=$PWD XDG_DATA_HOME=$PWD HISTFILE=$PWD/shell.history MCFLY_HISTORY=$PWD/shell.history MCFLY_SESSION_ID=1 \
        "$run" dump --format json | grep '"cmd"' | sort ;;
    fd-find) "$run" --no-ignore '1.*txt' ../inputs | sort ;;
    oxipng) "$run" --quiet --opt 2 --stdout ../inputs/report.png ;;
    xsv) "$run" sort --numeric --select score $table && "$run" stats --everything $table ;;
    pastel) "$run" list --sort hue && "$run" gradient --number 5000 red blue ;;
    zoxide)
      _ZO_DATA_DIR=$PWD "$run" add ../inputs/tree/*/* && _ZO_DATA_DIR=$PWD "$run" query --list tree a | sort ;;
    sd) "$run" 'town(\d+)' "city-\$1" <$table ;;
    hyperfine)
      "$run" --runs 3 --style none --parameter-scan n 1 5 'true {n}' --export-csv times.csv 2>/dev/null &&
        cut -d , -f 1 times.csv ;;
    ripgrep) "$run" --no-ignore --sort path --line-number 'town(4\d)\b' ../inputs ;;
    tree) "$run" -J ../inputs/tree ;;
    lz4) "$run" -9 -c $table >table.lz4 && "$run" -d -c table.lz4 && cat table.lz4 ;;
    cmark) "$run" --smart ../inputs/notes.md ;;
    pkgconf) PKG_CONFIG_LIBDIR=../inputs "$run" --cflags --libs --static top ;;
    jq) "$run" -Rsc 'split("\n") | map(split(",")) | group_by(.[1]) | map([.[0][1], length])' $table ;;
    gzip) "$run" -9 -n -c $table >table.gz && "$run" -d -c table.gz && cat table.gz ;;
  esac
}
