-- What a user does in Neovim, for the scripts beside this one. They run in an empty folder.

local M = {}

local PATIENCE_MS = 60000

M.HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"

function M.same(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("expected %s\nfound %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function M.has(text, part)
  if not text:find(part, 1, true) then
    error(("expected %q in %q"):format(part, text), 2)
  end
end

function M.write(name, text)
  vim.fn.mkdir(vim.fs.dirname(name), "p")
  vim.fn.writefile(vim.split(text, "\n"), name, "b")
end

function M.client()
  return vim.lsp.get_clients({ bufnr = 0 })[1]
end

-- Opens a file, having written it if there is a text.
function M.open(name, text)
  if not vim.uv.fs_stat("ptx.toml") then
    M.write("ptx.toml", "")
  end
  if text then
    M.write(name, text)
  end
  vim.cmd.edit(name)
  assert(vim.wait(PATIENCE_MS, M.client, 5), "no server attached")
end

function M.text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, true), "\n") .. "\n"
end

-- Puts the cursor where `|` stands in the first match of `marked`.
function M.go(marked)
  local before, after = marked:match("^(.-)|(.*)$")
  local text = M.text()
  local start = assert(text:find(before .. after, 1, true), marked)
  local lines = vim.split(text:sub(1, start + #before - 1), "\n")
  vim.o.virtualedit = "onemore"
  vim.api.nvim_win_set_cursor(0, { #lines, #lines[#lines] })
end

-- Types at the cursor, after deleting `erased` bytes.
function M.type(text, erased)
  local line, column = unpack(vim.api.nvim_win_get_cursor(0))
  vim.api.nvim_buf_set_text(0, line - 1, column, line - 1, column + (erased or 0), vim.split(text, "\n"))
end

-- Returns the result and the error of a request about the cursor.
function M.ask(method, extra)
  local params = vim.lsp.util.make_position_params(0, M.client().offset_encoding)
  params = vim.tbl_extend("force", params, extra or {})
  local response = assert(M.client():request_sync("textDocument/" .. method, params, PATIENCE_MS))
  return response.result, response.err
end

function M.apply(edit)
  vim.lsp.util.apply_workspace_edit(edit, M.client().offset_encoding)
end

-- Waits until the diagnostics are these, each as its code and the text that it marks.
function M.expect_diagnostics(expected)
  local function shown()
    local found = vim.diagnostic.get(0)
    table.sort(found, function(a, b)
      return a.lnum < b.lnum or (a.lnum == b.lnum and a.col < b.col)
    end)
    return vim.tbl_map(function(it)
      local line = vim.fn.getline(it.lnum + 1)
      return vim.trim(it.code .. " " .. line:sub(it.col + 1, it.end_lnum == it.lnum and it.end_col or nil))
    end, found)
  end
  -- The server publishes what an edit changed before it answers a later request.
  M.ask("prepareRename")
  vim.wait(PATIENCE_MS, function()
    return vim.deep_equal(shown(), expected)
  end, 5)
  M.same(shown(), expected)
end

-- Each location as its file, its line, and the text that it marks.
function M.places(locations)
  return vim.tbl_map(function(it)
    local marked = it.text:sub(it.col, it.end_col - 1)
    return vim.trim(("%s:%d %s"):format(vim.fn.fnamemodify(it.filename, ":."), it.lnum, marked))
  end, vim.lsp.util.locations_to_items(locations, M.client().offset_encoding))
end

return M
