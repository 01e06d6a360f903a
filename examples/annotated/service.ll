; ModuleID = 'service.cpp'
source_filename = "service.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: mustprogress noinline uwtable
define dso_local noalias noundef nonnull ptr @_Z6bufferi(i32 noundef %0) local_unnamed_addr #0 !dbg !12 {
  %2 = sext i32 %0 to i64, !dbg !15
  %3 = tail call noalias noundef nonnull ptr @_Znam(i64 noundef %2) #5, !dbg !16, !memprof !17, !callsite !24
  ret ptr %3, !dbg !25
}

; Function Attrs: nobuiltin allocsize(0)
declare !dbg !26 noundef nonnull ptr @_Znam(i64 noundef) local_unnamed_addr #1

; Function Attrs: mustprogress noinline uwtable
define dso_local noalias noundef nonnull ptr @_Z6recordi(i32 noundef %0) local_unnamed_addr #0 !dbg !27 {
  %2 = tail call noundef ptr @_Z6bufferi(i32 noundef %0), !dbg !28, !callsite !29
  store i8 1, ptr %2, align 1, !dbg !30, !tbaa !31
  ret ptr %2, !dbg !32
}

; Function Attrs: mustprogress norecurse uwtable
define dso_local noundef i32 @main() local_unnamed_addr #2 !dbg !33 {
  %1 = tail call noundef ptr @_Z6recordi(i32 noundef 1048576), !dbg !34, !callsite !35
  br label %2, !dbg !36

2:                                                ; preds = %0, %24
  %3 = phi i32 [ 0, %0 ], [ %26, %24 ]
  %4 = tail call noundef ptr @_Z6recordi(i32 noundef 4096), !dbg !38, !callsite !39
  br label %5, !dbg !40

5:                                                ; preds = %5, %2
  %6 = phi i64 [ 0, %2 ], [ %22, %5 ]
  %7 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  store volatile i8 0, ptr %7, align 1, !dbg !43, !tbaa !31
  %8 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  %9 = getelementptr inbounds nuw i8, ptr %8, i64 1, !dbg !41
  store volatile i8 0, ptr %9, align 1, !dbg !44, !tbaa !31
  %10 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  %11 = getelementptr inbounds nuw i8, ptr %10, i64 2, !dbg !41
  store volatile i8 0, ptr %11, align 1, !dbg !45, !tbaa !31
  %12 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  %13 = getelementptr inbounds nuw i8, ptr %12, i64 3, !dbg !41
  store volatile i8 0, ptr %13, align 1, !dbg !46, !tbaa !31
  %14 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  %15 = getelementptr inbounds nuw i8, ptr %14, i64 4, !dbg !41
  store volatile i8 0, ptr %15, align 1, !dbg !47, !tbaa !31
  %16 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  %17 = getelementptr inbounds nuw i8, ptr %16, i64 5, !dbg !41
  store volatile i8 0, ptr %17, align 1, !dbg !48, !tbaa !31
  %18 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  %19 = getelementptr inbounds nuw i8, ptr %18, i64 6, !dbg !41
  store volatile i8 0, ptr %19, align 1, !dbg !49, !tbaa !31
  %20 = getelementptr inbounds nuw i8, ptr %4, i64 %6, !dbg !41
  %21 = getelementptr inbounds nuw i8, ptr %20, i64 7, !dbg !41
  store volatile i8 0, ptr %21, align 1, !dbg !50, !tbaa !31
  %22 = add nuw nsw i64 %6, 8, !dbg !51
  %23 = icmp eq i64 %22, 4096, !dbg !53
  br i1 %23, label %24, label %5, !dbg !55, !llvm.loop !56

24:                                               ; preds = %5
  tail call void @_ZdaPv(ptr noundef nonnull %4) #6, !dbg !60
  %25 = tail call i32 @usleep(i32 noundef 100000), !dbg !61
  %26 = add nuw nsw i32 %3, 1, !dbg !62
  %27 = icmp eq i32 %26, 15, !dbg !64
  br i1 %27, label %28, label %2, !dbg !65, !llvm.loop !66

28:                                               ; preds = %24
  tail call void @_ZdaPv(ptr noundef nonnull %1) #6, !dbg !69
  ret i32 0, !dbg !70
}

; Function Attrs: nobuiltin nounwind
declare !dbg !71 void @_ZdaPv(ptr noundef) local_unnamed_addr #3

declare !dbg !72 i32 @usleep(i32 noundef) local_unnamed_addr #4

attributes #0 = { mustprogress noinline uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nobuiltin allocsize(0) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { mustprogress norecurse uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nobuiltin nounwind "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #4 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #5 = { builtin allocsize(0) "memprof"="ambiguous" }
attributes #6 = { builtin nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, debugInfoForProfiling: true, nameTableKind: None)
!1 = !DIFile(filename: "service.cpp", directory: ".", checksumkind: CSK_MD5, checksum: "0049a24aa400a5d79ead96cd2b7a3c8a")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{!9, !9, i64 0}
!9 = !{!"int", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C++ TBAA"}
!12 = distinct !DISubprogram(name: "buffer", linkageName: "_Z6bufferi", scope: !1, file: !1, line: 6, type: !13, scopeLine: 6, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!13 = !DISubroutineType(types: !14)
!14 = !{}
!15 = !DILocation(line: 6, column: 68, scope: !12)
!16 = !DILocation(line: 6, column: 59, scope: !12, atomGroup: 1, atomRank: 2)
!17 = !{!18, !21}
!18 = !{!19, !"notcold", !20}
!19 = !{i64 -9199595226468723355, i64 -7464537763269219428, i64 4102955534248518796}
!20 = !{i64 -1219508601325608250, i64 61440}
!21 = !{!22, !"cold", !23}
!22 = !{i64 -9199595226468723355, i64 -7464537763269219428, i64 -4720816802250405750}
!23 = !{i64 1406580175728933671, i64 1048576}
!24 = !{i64 -9199595226468723355}
!25 = !DILocation(line: 6, column: 52, scope: !12, atomGroup: 1, atomRank: 1)
!26 = !DISubprogram(name: "operator new[]", linkageName: "_Znam", scope: !1, file: !1, type: !13, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized)
!27 = distinct !DISubprogram(name: "record", linkageName: "_Z6recordi", scope: !1, file: !1, line: 8, type: !13, scopeLine: 8, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!28 = !DILocation(line: 9, column: 17, scope: !27, atomGroup: 1, atomRank: 2)
!29 = !{i64 -7464537763269219428}
!30 = !DILocation(line: 10, column: 12, scope: !27, atomGroup: 2, atomRank: 1)
!31 = !{!10, !10, i64 0}
!32 = !DILocation(line: 11, column: 3, scope: !27, atomGroup: 4, atomRank: 1)
!33 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 14, type: !13, scopeLine: 14, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!34 = !DILocation(line: 15, column: 19, scope: !33, atomGroup: 1, atomRank: 2)
!35 = !{i64 -4720816802250405750}
!36 = !DILocation(line: 16, column: 3, scope: !37, atomGroup: 18, atomRank: 1)
!37 = !DILexicalBlockFile(scope: !33, file: !1, discriminator: 2)
!38 = !DILocation(line: 17, column: 30, scope: !33, atomGroup: 5, atomRank: 2)
!39 = !{i64 4102955534248518796}
!40 = !DILocation(line: 18, column: 5, scope: !37, atomGroup: 16, atomRank: 1)
!41 = !DILocation(line: 18, column: 39, scope: !42)
!42 = !DILexicalBlockFile(scope: !33, file: !1, discriminator: 2052)
!43 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 9, atomRank: 1)
!44 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 19, atomRank: 1)
!45 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 23, atomRank: 1)
!46 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 27, atomRank: 1)
!47 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 31, atomRank: 1)
!48 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 35, atomRank: 1)
!49 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 39, atomRank: 1)
!50 = !DILocation(line: 18, column: 51, scope: !42, atomGroup: 43, atomRank: 1)
!51 = !DILocation(line: 18, column: 35, scope: !52, atomGroup: 44, atomRank: 2)
!52 = !DILexicalBlockFile(scope: !33, file: !1, discriminator: 2054)
!53 = !DILocation(line: 18, column: 25, scope: !54, atomGroup: 45, atomRank: 1)
!54 = !DILexicalBlockFile(scope: !33, file: !1, discriminator: 2050)
!55 = !DILocation(line: 18, column: 5, scope: !54, atomGroup: 46, atomRank: 1)
!56 = distinct !{!56, !57, !58, !59}
!57 = !DILocation(line: 18, column: 5, scope: !33)
!58 = !DILocation(line: 18, column: 53, scope: !33)
!59 = !{!"llvm.loop.mustprogress"}
!60 = !DILocation(line: 19, column: 5, scope: !37)
!61 = !DILocation(line: 20, column: 5, scope: !33)
!62 = !DILocation(line: 16, column: 46, scope: !63, atomGroup: 12, atomRank: 2)
!63 = !DILexicalBlockFile(scope: !33, file: !1, discriminator: 4)
!64 = !DILocation(line: 16, column: 33, scope: !37, atomGroup: 3, atomRank: 1)
!65 = !DILocation(line: 16, column: 3, scope: !37, atomGroup: 4, atomRank: 1)
!66 = distinct !{!66, !67, !68, !59}
!67 = !DILocation(line: 16, column: 3, scope: !33)
!68 = !DILocation(line: 21, column: 3, scope: !33)
!69 = !DILocation(line: 22, column: 3, scope: !37)
!70 = !DILocation(line: 23, column: 1, scope: !33, atomGroup: 14, atomRank: 1)
!71 = !DISubprogram(name: "operator delete[]", linkageName: "_ZdaPv", scope: !1, file: !1, type: !13, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized)
!72 = !DISubprogram(name: "usleep", scope: !73, file: !73, line: 480, type: !13, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
!73 = !DIFile(filename: "/usr/include/unistd.h", directory: "", checksumkind: CSK_MD5, checksum: "ed37c2e6f30ba31a8b41e4d70547c39c")
