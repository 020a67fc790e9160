// Shared by the tests. Their settings come from scripts/checks/browser.sh.

import assert from "node:assert/strict";

export function setting(name: string): string {
  return process.env[name] || assert.fail(`${name} is not set; run this through scripts/test.sh`);
}

/** The whole graph is one split, on the device, and no weight is anywhere else. */
export function assertPlacement(log: string[]): void {
  const text = log.join("\n");
  assert.deepEqual(text.match(/\w+(?= model buffer size)/g), ["WGPU0"]);
  assert.match(text, /graph.*splits = 1,/);
  assert.doesNotMatch(text, /declines/);
}
