# Draws one program's resident memory over time, from its last run under each build.
folder = "out/".name."/"
set terminal svg size 720, 320 font "sans-serif,13" background "white"
set output folder."memory.svg"
set xlabel "Seconds"
set ylabel "Resident MiB"
set yrange [0:*]
set border 3
set tics nomirror
set key outside right center
plot folder."glibc.samples" with lines linewidth 2 linecolor "#777777" title "glibc", \
     folder."jemalloc.samples" with lines linewidth 2 dashtype 2 linecolor "#d55e00" title "jemalloc", \
     folder."no-hints.samples" with lines linewidth 2 dashtype 4 linecolor "#009e73" title "one heap", \
     folder."split.samples" with lines linewidth 3 linecolor "#0072b2" title "heapsplit"
