; One allocation, behind an exported function and behind a pointer to a local one.
@maker = global ptr @grow
declare ptr @_Znwm(i64) nobuiltin

define ptr @make() !dbg !3 {
  %block = call ptr @grow(), !dbg !4, !callsite !10
  ret ptr %block
}

define internal ptr @grow() !dbg !5 {
  %block = call ptr @_Znwm(i64 8) builtin, !dbg !6, !memprof !12, !callsite !11
  ret ptr %block
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "make.cpp", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "make", file: !1, line: 10, type: !7, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 11, column: 3, scope: !3)
!5 = distinct !DISubprogram(name: "grow", file: !1, line: 20, type: !7, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 21, column: 3, scope: !5)
!7 = !DISubroutineType(types: !{})
!10 = !{i64 5}
!11 = !{i64 6}
!12 = !{!13, !14, !15, !16}
!13 = !{!17, !"cold"}
!14 = !{!18, !"notcold"}
!15 = !{!19, !"cold"}
!16 = !{!20, !"notcold"}
!17 = !{i64 6, i64 5, i64 1}
!18 = !{i64 6, i64 5, i64 2}
!19 = !{i64 6, i64 3}
!20 = !{i64 6, i64 4}
