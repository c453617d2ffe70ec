local e = require("editor")

local function rename(marked, name)
  e.go(marked)
  local edit, failure = e.ask("rename", { newName = name })
  if edit then
    e.apply(edit)
  end
  return failure and failure.message or ""
end

e.write("lib.ptx", e.HEADER .. "/* 😀 */ .visible .func helper() { ret; }\n.visible .global .u32 shared_name;\n")
e.write("private.ptx", e.HEADER .. ".func helper() { ret; }\n")
e.open("k.ptx", e.HEADER .. [[
.extern .func helper();
.global .u64 table[1] = {helper};
.visible .entry k()
{
    .reg .b32 %r<4>;
    .reg .pred p;
    /* é😀 */ mov.u32 %r1, 0; setp.eq.u32 p, %r1, 0; // %r1 and helper
    { .reg .b32 %r1; mov.u32 %r1, 1; }
L0: @!p call helper;
    mov.u32 %r2, %r1;
L1: cases: .branchtargets L<2>;
}
.visible .entry other()
{
    .reg .b32 %r<4>;
    mov.u32 %r1,
}
]])

local before = e.text()
e.has(rename("@!|p", "1st"), "cannot be a name")
e.has(rename("@!|p", "é"), "cannot be a name")
e.has(rename("@!|p", "a; b"), "cannot be a name")
e.has(rename("@!|p", "%laneid"), "special register")
e.has(rename("@!|p", "%r3"), "is taken")
e.has(rename("@!|p", "helper"), "is taken")
e.has(rename("call |helper", "shared_name"), "lib.ptx")
e.has(rename("|L0:", "top"), "part of a range")
e.has(rename("other()\n{\n    .reg .b32 %|r", "%x"), "syntax error")
e.has(rename("|mov", "x"), "no declared name")
e.same(e.text(), before)

e.go("@!|p")
e.same(e.ask("prepareRename").start, { line = 11, character = 6 })
e.same(rename("@!|p", "is_zero"), "")
e.same(rename("%r2, %|r1", "%index"), "")
e.same(rename(".b32 %|r<4>", "%v"), "")
e.same(rename("call |helper", "assist"), "")
e.has(
  e.text(),
  [[
.extern .func assist();
.global .u64 table[1] = {assist};
.visible .entry k()
{
    .reg .b32 %v<4>, %index;
    .reg .pred is_zero;
    /* é😀 */ mov.u32 %index, 0; setp.eq.u32 is_zero, %index, 0; // %r1 and helper
    { .reg .b32 %r1; mov.u32 %r1, 1; }
L0: @!is_zero call assist;
    mov.u32 %v2, %index;
]]
)
e.has(e.text(vim.fn.bufnr("lib.ptx")), "/* 😀 */ .visible .func assist()")
e.same(vim.fn.bufnr("private.ptx"), -1)
