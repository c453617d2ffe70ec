-- Definitions, references, and the jump to the source.

local e = require("editor")

local function definition(marked)
  e.go(marked)
  return e.places(e.ask("definition"))
end

local function references(marked, with_declarations)
  e.go(marked)
  return e.places(e.ask("references", { context = { includeDeclaration = with_declarations } }))
end

e.write("ptx.toml", "exclude = ['vendor']")
e.write("lib/größe.ptx", e.HEADER .. "/* 😀 */ .visible .func helper() { ret; }\n")
e.write("lib/private.ptx", e.HEADER .. ".func helper() { ret; }\n")
e.write("vendor/copy.ptx", e.HEADER .. ".visible .func helper() { ret; }\n")
e.write("src/é.cu", "// one\n  inner();\n  outer();\n")
e.open("user.ptx", e.HEADER .. ".extern .func helper();\n")
e.go("helper();|")
e.type("\n.entry unsaved() { call helper; }")
e.open("k.ptx", e.HEADER .. [[
.file 1 "src/é.cu"
.extern .func helper();
.visible .entry k()
{
    .reg .b32 %r<4>;
    .loc 1 3 3
    /* é😀 */ mov.u32 %r1, 0; bra done;
    { .reg .b32 %r1; mov.u32 %r1, 1; }
    .loc 1 2 3, function_name name, inlined_at 1 3 3
    call helper;
done:
    add.u32 %r2, %r1, 1;
    sub.u32 %r1,
}
.section .debug_str { name: .b8 0 }
.section .debug_info { .b64 done }
]])

e.same(definition("mov.u32 %|r1, 0"), { "k.ptx:8 %r" })
e.same(definition("mov.u32 %|r1, 1"), { "k.ptx:11 %r1" })
e.same(definition("sub.u32 %r1|"), { "k.ptx:8 %r" })
e.same(definition("bra |done"), { "k.ptx:14 done" })
e.same(definition(".b64 |done"), { "k.ptx:14 done" })
e.same(definition("function_name |name"), { "k.ptx:18 name" })
e.same(definition("call |helper"), { "lib/größe.ptx:4 helper" })

e.same(references("%r2, %|r1", false), { "k.ptx:10 %r1", "k.ptx:15 %r1" })
e.same(references("|done:", true), { "k.ptx:10 done", "k.ptx:14 done", "k.ptx:19 done" })
e.same(references("call |helper", false), { "k.ptx:13 helper", "user.ptx:5 helper" })
e.same(#references("call |helper", true), 5)
e.same(#e.ask("documentHighlight"), 2)

e.same(definition("|mov.u32 %r1, 0"), { "src/é.cu:3" })
e.same(definition("|call helper"), { "src/é.cu:2", "src/é.cu:3" })
e.same(definition(".loc 1 |3"), { "src/é.cu:3" })
e.same(definition('.file 1 "s|rc'), { "src/é.cu:1" })
e.same(definition("|.version"), {})
