local e = require("editor")

e.write("ptx.toml", "lint.allow = ['non-ascii-comment']")
e.open("k.ptx", e.HEADER .. [[
.global .u32 out;
.visible .entry first()
{
    .reg .b32 %r<2>;
    /* é😀 */ st.global.u32 [out], %r1;
}
.visible .entry second()
{
    .reg .b32 %r<2>;
    /* 漢字😀 */ mov.u32 %r0, 1;
    ret;
}
]])
local uninitialised = "uninitialised-register %r1"
e.expect_diagnostics({ uninitialised })

-- An error in one function does not silence the rules in the other.
e.go("mov.u32 %r|0")
e.type("7", 1)
e.expect_diagnostics({ uninitialised, "undeclared-name %r7" })
e.type("0", 1)
e.go("    |ret;")
e.type("ld.global.u32 %r0, [;\n")
e.expect_diagnostics({ uninitialised, "syntax ;" })
e.go("%r0, [|;")
e.type("out]")
e.expect_diagnostics({ uninitialised })

-- The settings are read again when a file is saved, and by the next edit.
e.write("ptx.toml", "lint.allow = ['all']\nlint.arch = ['sm_75']")
vim.cmd("silent write")
e.expect_diagnostics({ "wrong-architecture sm_80" })
e.write("ptx.toml", "exclude = ['k.ptx']")
e.type(" ")
e.expect_diagnostics({})

e.write("wrong/ptx.toml", "lint.deny = ['nonsense']")
e.open("wrong/k.ptx", e.HEADER)
e.expect_diagnostics({ "invalid-config" })

e.open("dos.ptx", (e.HEADER .. ".entry k()\n{\n    ret;\n}\n"):gsub("\n", "\r\n"))
e.go("|ret;")
e.type("exit;\nbra gone;\n")
e.expect_diagnostics({ "undeclared-name gone" })
