; Two direct calls and two through a pointer. The first of each pair allocates cold memory.
@maker = external global ptr
declare ptr @make()

define i32 @main() !dbg !3 {
  call ptr @make(), !dbg !4, !callsite !11
  call ptr @make(), !dbg !5, !callsite !12
  %maker = load ptr, ptr @maker
  call ptr %maker(), !dbg !6, !callsite !13
  call ptr %maker(), !dbg !7, !callsite !14
  ret i32 0
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "main.cpp", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "main", file: !1, line: 10, type: !8, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 11, column: 3, scope: !3)
!5 = !DILocation(line: 12, column: 3, scope: !3)
!6 = !DILocation(line: 13, column: 3, scope: !3)
!7 = !DILocation(line: 14, column: 3, scope: !3)
!8 = !DISubroutineType(types: !{})
!11 = !{i64 1}
!12 = !{i64 2}
!13 = !{i64 3}
!14 = !{i64 4}
