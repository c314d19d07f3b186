-- Edits main.tile in Neovim, through editors/neovim, and prints what the server said at each step.
local function say(label, value)
  io.stdout:write(label, ": ", (tostring(value):gsub("\n", " | ")), "\n")
end

local function await(label, condition)
  assert(vim.wait(60000, condition, 20), "no " .. label)
end

-- Puts the cursor on the last character of `text`, and asks there. Neovim converts the column to UTF-16.
local function ask(method, text, past_end)
  assert(vim.fn.search("\\V" .. text, "cew") > 0, "no " .. text)
  local params = vim.lsp.util.make_position_params(0, "utf-16")
  params.position.character = params.position.character + (past_end or 0)
  local _, reply = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 60000)))
  return assert(reply.result, method .. " gave nothing at " .. text)
end

local function say_definition(label, text)
  local main = vim.api.nvim_get_current_buf()
  local place = ask("definition", text)
  vim.cmd("split");
  (vim.lsp.util.show_document or vim.lsp.util.jump_to_location)(place, "utf-16")
  say(label, vim.fn.expand("%:t") .. " " .. vim.fn.getline("."):sub(vim.fn.col(".")))
  vim.cmd("close")
  assert(vim.api.nvim_get_current_buf() == main)
end

local function say_diagnostics(label)
  for _, each in ipairs(vim.diagnostic.get(0)) do
    say(label, vim.fn.getline(each.lnum + 1):sub(each.col + 1, each.end_col) .. " " .. each.message)
  end
end

local function session()
  vim.cmd("edit main.tile")
  await("diagnostics", function() return #vim.diagnostic.get(0) > 0 end)
  say_diagnostics("opened")
  vim.fn.search("kernel")
  say("highlight", vim.fn.synIDattr(vim.fn.synID(vim.fn.line("."), vim.fn.col("."), 1), "name"))

  vim.cmd("%s/wrong/v/")
  await("clean file", function() return #vim.diagnostic.get(0) == 0 end)
  say("hover", ask("hover", "twice(v").contents.value)
  say_definition("local", "twice(v")
  say_definition("imported", "= twice")
  say_definition("library", "relu")

  vim.fn.append(vim.fn.search("let v"), "let w=  twice(v +")
  await("syntax error", function() return #vim.diagnostic.get(0) > 0 end)
  say_diagnostics("typing")
  say("broken hover", ask("hover", "let v").contents.value)
  local labels = vim.tbl_map(function(item) return item.label end, ask("completion", "(v +", 1))
  say("completion", table.concat(labels, " "))

  ;(vim.lsp.buf.format and function() vim.lsp.buf.format({ timeout_ms = 60000 }) end or function()
    vim.lsp.buf.formatting_sync(nil, 60000)
  end)()
  say("formatted", table.concat(vim.fn.getline(1, "$"), "\n"))
end

local ok, problem = pcall(session)
say("end", ok and "ok" or problem)
vim.cmd("qall!")
