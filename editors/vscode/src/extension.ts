// Starts `ptx lsp` for PTX documents.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { commands, type ExtensionContext, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;
// Restarts take turns, so that two of them cannot leave two servers.
let restarted: Promise<void> = Promise.resolve();

export function activate(context: ExtensionContext): Promise<void> {
  context.subscriptions.push(
    commands.registerCommand("ptx.restart", restart),
    workspace.onDidChangeConfiguration(async (change): Promise<void> => {
      if (change.affectsConfiguration("ptx.path")) {
        await restart();
      }
    }),
  );
  return restart();
}

export async function deactivate(): Promise<void> {
  const running = client;
  client = undefined;
  await running?.dispose();
}

function restart(): Promise<void> {
  restarted = restarted.then(deactivate).then(start).catch(report);
  return restarted;
}

async function start(): Promise<void> {
  const command = workspace.getConfiguration("ptx").get("path", "ptx");
  // GNU coreutils has a `ptx` too, which would only be seen to crash five times.
  const { stdout } = await promisify(execFile)(command, ["lsp", "--help"]);
  if (!stdout.includes("language server")) {
    throw new Error(`"${command}" is not ptxkit's ptx`);
  }
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "ptx" }));
  client = new LanguageClient("ptx", "PTX", { command, args: ["lsp"] }, { documentSelector });
  await client.start();
}

function report(error: unknown): void {
  void window.showErrorMessage(`The PTX language server did not start. Check the setting ptx.path. ${String(error)}`);
}
