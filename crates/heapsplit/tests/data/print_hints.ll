; An operator new that prints its hint.
@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define ptr @_Znwm12__hot_cold_t(i64 %size, i8 zeroext %hint) {
  %wide = zext i8 %hint to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %wide)
  ret ptr null
}

define ptr @_Znwm(i64 %size) {
  %block = call ptr @_Znwm12__hot_cold_t(i64 %size, i8 zeroext 128)
  ret ptr %block
}
