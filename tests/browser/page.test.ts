// The chat page, as a user meets it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import type { Page } from "playwright-core";

import { openPage } from "./chromium.ts";
import { assertPlacement, setting } from "./support.ts";

const weights = readFileSync(setting("REAL_MODEL"));

/** Waits until the page is idle, and returns the error that it shows. */
async function outcome(page: Page): Promise<string> {
  await page.locator("#stop").waitFor({ state: "hidden" });
  return (await page.isVisible("#error")) ? page.innerText("#error") : "";
}

async function load(page: Page): Promise<string> {
  await page.getByRole("button", { name: "Load" }).click();
  return outcome(page);
}

async function openFile(page: Page, buffer: Buffer): Promise<string> {
  await page.setInputFiles("#file", { name: "mine.gguf", mimeType: "application/octet-stream", buffer });
  return outcome(page);
}

/** Stops the answer once it has `enough` characters. */
async function ask(page: Page, question: string, enough = Infinity): Promise<string> {
  await page.fill("#temperature", "0");
  await page.fill("#question", question);
  await page.press("#question", "Enter");
  await page.waitForFunction((enough) => {
    const stop = document.querySelector<HTMLElement>("#stop")!;
    if ((document.querySelector(".assistant")?.textContent.length ?? 0) >= enough) stop.click();
    return stop.hidden;
  }, enough);
  return outcome(page);
}

async function assertAnswersAsNative(page: Page, log: string[]): Promise<void> {
  const expected = setting("NATIVE_ANSWER");
  assert.equal(await ask(page, setting("QUESTION"), expected.length), "");
  assert.equal((await page.innerText(".assistant")).slice(0, expected.length), expected);
  assertPlacement(log);
}

test("a downloaded model answers as the native build does", async (context) => {
  const { page, log } = await openPage(context);
  assert.equal(await load(page), "");
  assert.match(await page.innerText("#status"), /SmolLM2.* on .*swiftshader/i);
  await assertAnswersAsNative(page, log);
  assert.match(log.join("\n"), /WGPU0 is .*subgroups of/);
  assert.match(await page.innerText("#speed"), /^\d+\.\d tokens\/s$/);
  await page.screenshot({ path: setting("SCREENSHOT") });
});

test("so does an opened file, with default limits and no optional feature", async (context) => {
  const { page, log } = await openPage(context, async () => {
    const { limits } = await (await navigator.gpu.requestAdapter())!.requestDevice();
    Object.defineProperties(GPUAdapter.prototype, { features: { value: new Set() }, limits: { value: limits } });
    Object.defineProperty(navigator.gpu, "wgslLanguageFeatures", { value: new Set() });
  });
  await page.setInputFiles("#file", setting("REAL_MODEL"));
  assert.equal(await outcome(page), "");
  await assertAnswersAsNative(page, log);
  assert.match(log.join("\n"), /WGPU0 is .*no optional feature/);
});

test("markup in a question or an answer stays text", async (context) => {
  const { page } = await openPage(context);
  const echo = `export class ModelError {}
    export const Model = { load: () => ({ info: {}, async *reply([{ content }]) { yield { text: content }; } }) };`;
  await page.route("**/ggml-wgpu/index.js", (route) => route.fulfill({ contentType: "text/javascript", body: echo }));
  await page.reload();
  const markup = "<b>bold</b> &amp; <img>";
  assert.deepEqual([await load(page), await ask(page, markup)], ["", ""]);
  assert.deepEqual(await page.locator("main p").allInnerTexts(), [markup, markup]);
});

test("a wrong address and damaged files are explained", async (context) => {
  const { page } = await openPage(context);
  await page.fill("#url", "absent.gguf");
  assert.match(await load(page), /could not be downloaded.*absent\.gguf: status 404/);
  assert.match(await openFile(page, Buffer.alloc(0)), /damaged.*magic/);
  assert.match(await openFile(page, Buffer.from("<html>Please log in</html>")), /damaged.*magic/);
  assert.match(await openFile(page, weights.subarray(0, 100_000)), /damaged/);
  assert.match(await openFile(page, weights.subarray(0, 8 << 20)), /damaged.*not within the file bounds/);
  assert(await page.isDisabled("#send"));
});

const shortcomings: [name: string, prelude: () => void, message: RegExp][] = [
  ["no WebGPU", () => Reflect.deleteProperty(Object.getPrototypeOf(navigator), "gpu"), /offers no WebGPU adapter/],
  ["no JSPI", () => Reflect.deleteProperty(WebAssembly, "Suspending"), /lacks .*JSPI/],
  [
    "too little GPU memory",
    () => (GPUDevice.prototype.popErrorScope = async () => new GPUOutOfMemoryError("full")),
    /too little memory.*cannot allocate \d+ bytes/,
  ],
  [
    "too little WebAssembly memory",
    () =>
      (WebAssembly.Memory.prototype.grow = () => {
        throw new RangeError();
      }),
    /too little memory/,
  ],
];
for (const [name, prelude, message] of shortcomings) {
  test(`${name} is explained`, async (context) => {
    assert.match(await load((await openPage(context, prelude)).page), message);
  });
}

test("a device that is lost during a reply is explained", async (context) => {
  const { page } = await openPage(context, () => {
    const [{ createBuffer }, { mapAsync }] = [GPUDevice.prototype, GPUBuffer.prototype];
    let device: GPUDevice;
    GPUDevice.prototype.createBuffer = function (descriptor) {
      device = this;
      return createBuffer.call(this, descriptor);
    };
    // The first buffer to be mapped is the one for the logits.
    GPUBuffer.prototype.mapAsync = function (...values) {
      const mapped = mapAsync.apply(this, values);
      device.destroy();
      return mapped;
    };
  });
  assert.equal(await load(page), "");
  assert.match(await ask(page, "Hi"), /GPU device was lost/);
  assert.equal(await page.inputValue("#question"), "Hi");
  assert(await page.isDisabled("#send"));
});
