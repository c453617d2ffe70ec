// The grammar, under the engine that VS Code uses.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import test from "node:test";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const resolve = createRequire(import.meta.url).resolve;
await oniguruma.loadWASM(readFileSync(resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => JSON.parse(readFileSync(resolve("../ptx.tmLanguage.json"), "utf8")),
});
const grammar = await registry.loadGrammar("source.ptx");

const TEXT = `.version 8.0
.target sm_90a // é
.global .u64 table[2] = {first, 0x10};
.visible .func (.param .b32 result) twice(
    .param .f32 value
)
{ .reg .b32 %r<4>;
    .loc 1 2 3, function_name name, inlined_at 1 1 1
$L__BB0: @!%p1 ld.global.L2::128B.v2.f16x2 {low, high}, [table+8];
    mov.u32 %r1, %tid.x; /* two
    lines */ call (back),
    callee, (argument);
    mov.b64 {unfinished,
    ;
    mul.f32 %f1,
    add.f32 %f1, %f1, 0f3F800000;
    ret;
}`;

test("each kind of word has its scope", () => {
  const scopes = new Map();
  let state = textmate.INITIAL;
  for (const line of TEXT.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    for (const token of tokens) {
      scopes.set(line.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1));
    }
  }
  const expected = {
    "keyword.control.directive": [".version", ".loc"],
    "constant.language": ["sm_90a"],
    "constant.numeric": ["8.0", "0x10", "0f3F800000"],
    "comment.line.double-slash": ["// é"],
    "comment.block": ["lines"],
    "storage.modifier": [".visible", ".param", ".reg"],
    "support.type": [".u64", ".f16x2"],
    "entity.name.function": ["twice"],
    "entity.name.label": ["$L__BB0"],
    "keyword.other.instruction": ["ld", "mov", "call", "mul", "add", "ret"],
    "support.function.modifier": [".L2::128B", ".v2"],
    "variable.language": ["%tid.x"],
    "variable.other": ["first", "result", "value", "name", "%p1", "high", "callee", "argument"],
  };
  for (const [scope, words] of Object.entries(expected)) {
    for (const word of words) {
      assert.equal(scopes.get(word), `${scope}.ptx`, word);
    }
  }
  assert.equal(state.depth, 1);
});
