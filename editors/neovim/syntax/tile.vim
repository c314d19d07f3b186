" Highlights .tile source.
if exists("b:current_syntax")
  finish
endif

syntax keyword tileKeyword as break const continue else fn for grid if import in kernel let mut pipeline return var while
syntax keyword tileConstant false inf nan none true
syntax keyword tileType bool i4 i8 i16 i32 i64 u4 u8 u16 u32 u64 f8e4m3 f8e5m2 f16 bf16 f32 f64
syntax match tileFunction "\<\h\w*\ze("
syntax match tileKeyword "\<\%(temp\|step\|strided\)\>\ze\s\+\%(\%(in\|as\)\>\)\@!\%(\w\|-\d\)"
syntax match tileAnnotation "@\h\w*"
syntax match tileNumber "\<\%(0[xX][0-9a-fA-F_]\+\|\d[0-9_]*\%(\.\d[0-9_]*\)\=\%([eE][+-]\=\d\+\)\=\)\>"
syntax region tileString start=+"+ skip=+\\.+ end=+"+ oneline
syntax region tileComment start="/\*" end="\*/" contains=@Spell
syntax match tileComment "//.*" contains=@Spell

highlight default link tileKeyword Keyword
highlight default link tileConstant Constant
highlight default link tileType Type
highlight default link tileFunction Function
highlight default link tileAnnotation PreProc
highlight default link tileNumber Number
highlight default link tileString String
highlight default link tileComment Comment

let b:current_syntax = "tile"
