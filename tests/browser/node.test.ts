// Chromium's software adapter has no f16, but Dawn on lavapipe has.

import assert from "node:assert/strict";
import { test } from "node:test";

import { installWebGpu } from "../../web/node/dawn.ts";
import { openSession } from "../../web/node/session.ts";
import { assertPlacement, setting } from "./support.ts";

test("with f16 and subgroups, a model answers as the native build does", async () => {
  installWebGpu();
  const log: string[] = [];
  const session = await openSession(setting("PACKAGE"), setting("REAL_MODEL"), { onLog: (text) => log.push(text) });
  const options = { temperature: 0, maxTokens: Number(setting("NATIVE_TOKENS")) };
  const pieces = await Array.fromAsync(session.reply([{ role: "user", content: setting("QUESTION") }], options));
  assert.equal(pieces.map((piece) => piece.text).join(""), setting("NATIVE_ANSWER"));
  assertPlacement(log);
  assert.match(log.join(""), /WGPU0 is .*f16, subgroups of/);
});
