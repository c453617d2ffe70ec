-- Hover and the outline.

local e = require("editor")

local function hover(marked)
  e.go(marked)
  local result = e.ask("hover")
  return result and result.contents.value
end

e.open("k.ptx", e.HEADER .. [[
.file 1 "src/k.cu"
.extern .func _ZN4math5scaleEf(.param .f32 x);
.const .f32 weights[4];
.visible .entry k(.param .u64 out)
.maxntid 256
{
    .reg .b32 %r<4>;
    .reg .f32 %f<2>;
    .shared .align 4 .b8 tile[128];
    .loc 1 12 3
    /* é😀 */ cvt.rn.bf16x2.f32 %r1, %f0, %f1;
    { .reg .b64 %r1; mov.b64 %r1, tile; }
again:
    mov.u32 %r2, %tid.x; // see %r2
    mul.s32 %r3,
}
]])

local cvt = hover("cvt.|rn")
e.has(cvt, "cvt.rn.bf16x2.f32 d, a, b\n")
e.has(cvt, "It needs .version 7.0 and sm_80+")
e.has(cvt, "src/k.cu:12")
assert(#vim.split(cvt, "\n") < 25, cvt)

e.has(hover(".f32 %r|1"), ".reg .b32 %r<4>")
e.has(hover("mov.b64 |%r1"), ".reg .b64 %r1")
e.has(hover(", |tile"), "128 bytes")
e.has(hover("_ZN4|math"), "math::scale(float)")
e.has(hover("%t|id"), "position in its block")
e.has(hover(".max|ntid"), "at most")
e.same(hover("see %|r2"), nil)

-- The last statement is half-typed.
e.has(hover("mu|l.s32"), "needs `.lo`, `.hi` or `.wide`")
e.has(hover("mul.s32 %|r3"), ".reg .b32 %r<4>")

local symbols = vim.lsp.util.symbols_to_items(e.ask("documentSymbol"), 0, e.client().offset_encoding)
e.same(
  vim.tbl_map(function(it)
    return it.lnum .. " " .. it.text:match("^%S+ %S+")
  end, symbols),
  {
    "5 [Function] _ZN4math5scaleEf",
    "5 [Variable] x",
    "6 [Constant] weights",
    "7 [Function] k",
    "7 [Variable] out",
    "12 [Variable] tile",
    "16 [Key] again",
  }
)
