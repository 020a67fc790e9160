// What the JavaScript module promises beyond what the page shows.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "node:test";

import { MODEL_URL, openPage } from "./chromium.ts";
import { setting } from "./support.ts";

test("a model reports progress, and can be cancelled, used again and freed", async (context) => {
  const { page } = await openPage(context);
  const seen = await page.evaluate(
    async ([url, question]) => {
      const { Model } = await import("ggml-wgpu");
      const stages: Record<string, number | undefined> = {};
      const model = await Model.load(url, {
        contextTokens: 256,
        onProgress: ({ stage, fraction }) => (stages[stage] = fraction),
      });
      const ask = async (options: object, content = question, onPiece = () => {}) => {
        let answer = "";
        try {
          for await (const { text } of model.reply([{ role: "user", content }], { temperature: 0, ...options })) {
            answer += text;
            onPiece();
          }
          return answer;
        } catch (error) {
          const { name, code } = error as { name: string; code: unknown };
          return `${answer}[${typeof code === "string" ? code : name}]`;
        }
      };
      const cancel = new AbortController();
      return {
        info: model.info,
        stages,
        cancelled: await ask({ signal: cancel.signal }, question, () => cancel.abort()),
        refused: [await ask({ maxTokens: 0 }), await ask({ temperature: NaN }), await ask({}, "word ".repeat(300))],
        overlapping: await Promise.all([ask({ maxTokens: 2 }), ask({ maxTokens: 1 })]),
        // The first reads the prompt in one batch, which rounds differently from taking up a known one.
        seeded: await Promise.all([0, 1, 1, 2].map((seed) => ask({ temperature: 5, seed, maxTokens: 3 }, "Hi"))),
        freed: [await ask({}, "Hi", () => model.free()), await ask({})],
      };
    },
    [MODEL_URL, setting("QUESTION")] as const,
  );

  const [first, second] = setting("NATIVE_ANSWER").split(" ");
  assert.deepEqual(seen.stages, { download: 1, load: 1 });
  assert.equal(seen.info.contextTokens, 256);
  assert(seen.info.memoryBytes < statSync(setting("REAL_MODEL")).size * 0.75, `${seen.info.memoryBytes} bytes`);
  assert.equal(seen.cancelled, `${first}[AbortError]`);
  assert.deepEqual(seen.refused, ["[RangeError]", "[RangeError]", "[context-full]"]);
  assert.deepEqual(seen.overlapping, [`${first} ${second}`, first]);
  assert.equal(seen.seeded[1], seen.seeded[2]);
  assert.notEqual(seen.seeded[1], seen.seeded[3]);
  assert.match(seen.freed.join(), /^\w+\[AbortError\],\[AbortError\]$/);
  context.diagnostic(`WebAssembly memory: ${seen.info.memoryBytes} bytes`);
});

test("a cancelled load ends its worker", async (context) => {
  const { page } = await openPage(context);
  const closed = page.waitForEvent("worker").then((worker) => new Promise((resolve) => worker.once("close", resolve)));
  const outcome = await page.evaluate(async (url) => {
    const [{ Model }, cancel] = [await import("ggml-wgpu"), new AbortController()];
    return Model.load(url, {
      signal: cancel.signal,
      onProgress: ({ stage }) => stage === "load" && cancel.abort("enough"),
    }).catch(String);
  }, MODEL_URL);
  assert.equal(outcome, "enough");
  await closed;
});
