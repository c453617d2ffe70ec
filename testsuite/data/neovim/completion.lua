local e = require("editor")

e.open("k.ptx", e.HEADER .. [[
.shared .b32 tile[4];
.visible .entry k()
{
    .reg .b32 %r<4>;
    .reg .pred %p;
    mov.u32 %r2, 0;
    /* é😀 */ HERE
top:
    ret;
}
]])
e.go("|HERE")
local line, column = unpack(vim.api.nvim_win_get_cursor(0))

-- The items offered where `|` stands, by their labels.
local function offers(typed)
  vim.api.nvim_win_set_cursor(0, { line, column })
  e.type(typed:gsub("|", ""), #vim.fn.getline(line) - column)
  vim.api.nvim_win_set_cursor(0, { line, column + typed:find("|") - 1 })
  local items = {}
  for _, item in ipairs(e.ask("completion").items) do
    items[item.label] = item
  end
  return items
end

local function check(typed, offered, withheld)
  local items = offers(typed)
  assert(items[offered] and not items[withheld], typed .. ": " .. vim.inspect(vim.tbl_keys(items)))
end

check("|", "redux", "wgmma")
check("l|", "ld", "%r2")
check("ld.|", "global", "rn")
check("@!%p ld.global.|", "nc", "shared")
check("a: add.|.s32 %r0, %r1, %r2;", "sat", "rn")
check("add.|", "f16", "bf16")
check("ld.global.L2::|", "L2::128B", "ld")
check("mov.u32 %r0, %|", "%r2", "tile")
check("mov.u32 %r0, %t|", "%tid", "%r2")
check("mov.u32 %r0, %tid.|", "x", "u32")
check("bra t|", "top", "%p")
check("ld.shared.u32 %r0, [t|", "tile", "ld")
check(".re|", ".reg", "ret")
e.same(offers("// see ld.|"), {})

local edit = offers("ld.gl|.u32 %r0").global.textEdit
vim.lsp.util.apply_text_edits({ edit }, vim.api.nvim_get_current_buf(), e.client().offset_encoding)
e.same(vim.fn.getline(line), "    /* é😀 */ ld.global.u32 %r0")

e.go(".target sm_|80")
e.type("90a", 2)
check("|", "wgmma", "tcgen05")
