// Starts `tilec lsp` for .tile files.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const [command, ...args] = workspace.getConfiguration("tile").get("command");
  client = new LanguageClient("tile", "Tile", { command, args }, { documentSelector: [{ language: "tile" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
