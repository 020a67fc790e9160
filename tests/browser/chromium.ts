// Serves the built site, and opens it in headless Chromium on its software adapter.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { after, type TestContext } from "node:test";

import { chromium } from "playwright-core";

import { setting } from "./support.ts";

const server = spawn(
  setting("PYTHON"),
  ["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", setting("SITE")],
  {
    stdio: ["ignore", "pipe", "ignore"],
  },
);
process.on("exit", () => server.kill());
const address = /http:[^)]+/.exec(String(await once(server.stdout, "data")))![0];
const browser = await chromium.launch({
  executablePath: setting("CHROMIUM"),
  // A software adapter can be slow enough for the watchdog to take it for a hung one.
  args: ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--disable-gpu-watchdog"],
});
after(() => (server.kill(), browser.close()));

export const MODEL_URL = basename(setting("REAL_MODEL"));

/** `prelude` runs first in each worker, where it can take something from the browser. */
export async function openPage(test: TestContext, prelude?: () => void) {
  const context = await browser.newContext({ viewport: { width: 900, height: 560 } });
  const [log, uncaught] = [[] as string[], [] as Error[]];
  test.after(async () => {
    await context.close();
    assert.deepEqual(uncaught, []);
  });
  if (prelude) {
    await context.route("**/worker.js", async (route) => {
      const response = await route.fetch();
      await route.fulfill({ response, body: `(${prelude})();\n${await response.text()}` });
    });
  }
  const page = await context.newPage();
  page.setDefaultTimeout(20 * 60_000);
  page.on("console", (message) => log.push(message.text())).on("pageerror", (error) => uncaught.push(error));
  await page.goto(address);
  return { page, log };
}
