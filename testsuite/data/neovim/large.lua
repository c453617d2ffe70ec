-- A text that is checked in steps, of which only the last sees across functions.

local e = require("editor")

local filler = ("    add.u32 %r0, %r0, 1; // one more, in a function that is too long to check whole\n"):rep(500)
local function kernel(name)
  local start = ".reg .b32 %r<3>;\nmov.u32 %r0, 0;\n"
  return (".visible .entry %s()\n{\n%s%s// %s ends\nst.global.u32 [out], %%r0;\n}\n"):format(name, start, filler, name)
end

e.write("ptx.toml", "lint.warn = ['unused-symbol']")
e.open("k.ptx", e.HEADER .. ".global .u32 out;\n.func helper() { ret; }\n" .. kernel("first") .. kernel("second"))
e.expect_diagnostics({ "unused-symbol helper" })

e.go("first ends\nst.global.u32 [out], %r|0")
e.type("2", 1)
e.expect_diagnostics({ "unused-symbol helper", "uninitialised-register %r2" })

e.go("second ends\n|")
e.type("/* é */ call helpr;\n")
e.expect_diagnostics({
  "uninitialised-register %r2",
  "non-ascii-comment é",
  "undeclared-name helpr",
})
e.go("call help|r")
e.type("e")
e.expect_diagnostics({ "uninitialised-register %r2", "non-ascii-comment é" })
