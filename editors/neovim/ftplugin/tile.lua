-- Attaches each .tile buffer to one `tilec lsp`. `vim.g.tilec_command` replaces that command.
vim.bo.commentstring = "// %s"
vim.bo.expandtab = true
vim.bo.shiftwidth = 2
vim.bo.smartindent = true

local config = { name = "tilec", cmd = vim.g.tilec_command or { "tilec", "lsp" } }
if vim.lsp.start then
  vim.lsp.start(config)
  return
end

-- Neovim 0.7.
if not vim.lsp.get_client_by_id(vim.g.tilec_client or -1) then
  vim.g.tilec_client = vim.lsp.start_client(config)
end
if vim.g.tilec_client then
  vim.lsp.buf_attach_client(0, vim.g.tilec_client)
  vim.bo.omnifunc = "v:lua.vim.lsp.omnifunc"
  vim.bo.tagfunc = "v:lua.vim.lsp.tagfunc"
  vim.keymap.set("n", "K", vim.lsp.buf.hover, { buffer = true })
end
