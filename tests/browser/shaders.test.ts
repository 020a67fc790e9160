// Tint, the WGSL compiler of Chrome and Dawn, accepts every variant that tests/engine/browser_shaders.rs wrote.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

import { installWebGpu } from "../../web/node/dawn.ts";
import { setting } from "./support.ts";

const folder = setting("SHADER_FOLDER");
const gpu = installWebGpu();
const browsers: Record<string, GPUFeatureName[]> = {
  baseline: [],
  "narrow-subgroups": ["subgroups"],
  "wide-subgroups": ["subgroups", "shader-f16"],
};
assert.deepEqual(readdirSync(folder), Object.keys(browsers));

for (const [name, requiredFeatures] of Object.entries(browsers)) {
  test(name, async (context) => {
    const device = await (await gpu.requestAdapter())!.requestDevice({ requiredFeatures });
    const [files, complaints] = [readdirSync(`${folder}/${name}`), [] as string[]];
    for (const file of files) {
      const code = readFileSync(`${folder}/${name}/${file}`, "utf8");
      const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
      const lines = messages.map(({ lineNum, message }) => `${name}/${file}:${lineNum}: ${message}`);
      if (lines.length) complaints.push(lines.join("\n"));
    }
    device.destroy();
    context.diagnostic(`${files.length} variants`);
    assert(files.length > 100);
    assert(!complaints.length, complaints.join("\n\n"));
  });
}
