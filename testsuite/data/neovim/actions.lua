-- Quick fixes and formatting.

local e = require("editor")

local function act(marked, title, only)
  e.go(marked)
  local range = vim.lsp.util.make_range_params(0, e.client().offset_encoding).range
  local actions = e.ask("codeAction", { range = range, context = { diagnostics = {}, only = only } })
  local action = vim.iter(actions):find(function(it)
    return it.title == title
  end)
  e.apply(assert(action, vim.inspect(actions)).edit)
end

e.open("k.ptx", [[
.version 7.0
.target sm_80
.address_size 64
.global .u32 counter;
.visible .entry k(){ .reg .b32 %r<3>;
/* “😀” */ ld.globl.u32 %r0, [countre+4];
mvo.u32 %r1, 0
popc.b32 %r0, %r0;
bmsk.clamp.b32 %r1, %r1, %r0;
  st.global.u32 [counter], %r2; // µs
}
]])
local before = e.text()
vim.lsp.buf.format({ timeout_ms = 60000 })
e.same(e.text(), before)

act("|mvo", "Insert `;`")
act("|mvo", "Change `mvo` to `mov`")
act("|ld.", "Change `countre` to `counter`")
act("|ld.", "Change `.globl` to `.global`")
act("|bmsk", "Change `7.0` to `7.6`")
e.go("counter|+4")
e.type("", 2)
act("|st.", "Allow `uninitialised-register` here")
act("|st.", "Change `µ` to `u`")
act("|.version", "Apply all safe repairs", { "source.fixAll" })
e.expect_diagnostics({})

e.go("|popc")
e.type("/* é */ ")
vim.lsp.buf.format({ timeout_ms = 60000 })
e.same(e.text(), vim.fn.system({ "ptx", "fmt", "-" }, e.text()))
e.has(e.text(), '    /* "<U+1F600>" */')
e.has(e.text(), "ld.global.u32 %r0, [counter];\n    mov.u32 %r1, 0;\n    /* é */")
e.has(e.text(), "    // ptx-lint: allow(uninitialised-register)\n    st.global.u32 [counter], %r2; // us\n}\n")
