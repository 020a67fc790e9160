// Times the WebAssembly build as llama-bench times a native one. scripts/web.sh --bench runs it.

import { parseArgs } from "node:util";

import { installWebGpu } from "./dawn.ts";
import { openSession } from "./session.ts";

const {
  values: options,
  positionals: [packageDir, model, ...named],
} = parseArgs({
  allowPositionals: true,
  options: {
    repetitions: { type: "string", default: "5" },
    dawn: { type: "string", multiple: true },
    verbose: { type: "boolean" },
  },
});

function fail(message: string): never {
  console.error(`error: ${message}`);
  process.exit(1);
}

const repetitions = Number(options.repetitions);
if (!packageDir || !model) fail("name a GGUF file");
if (!Number.isInteger(repetitions) || repetitions < 1)
  fail(`--repetitions needs a positive number, not '${options.repetitions}'`);
const tests = (named.length ? named : ["tg128", "pp512"]).map((name) => {
  const [, kind, count] =
    /^(tg|pp)([1-9]\d*)$/.exec(name.toLowerCase()) ?? fail(`'${name}' is no test such as tg128 or pp512`);
  return { name, tokens: Number(count), batch: kind === "tg" ? 1 : 512 };
});

installWebGpu(options.dawn);
const session = await openSession(packageDir, model, {
  contextTokens: Math.max(...tests.map((test) => test.tokens)),
  onLog: (text) =>
    (options.verbose || /^ggml-wgpu: WGPU|splits =|model buffer size/.test(text)) && process.stderr.write(text),
}).catch((error) => fail(error.message));
console.log(`${session.info.description} on ${session.info.adapter}, Node ${process.version}`);

for (const { name, tokens, batch } of tests) {
  const speeds: number[] = [];
  // The first run compiles the kernels, and is not counted.
  for (let run = 0; run <= repetitions; run++) {
    await session.rewind(0);
    const start = performance.now();
    for (let done = 0; done < tokens; done += batch) {
      await session.evaluate(
        Array.from({ length: Math.min(batch, tokens - done) }, () => Math.floor(Math.random() * 256)),
      );
    }
    if (run) speeds.push((1000 * tokens) / (performance.now() - start));
  }
  speeds.sort((a, b) => a - b);
  const [least, median, most] = [0, repetitions >> 1, -1].map((index) => speeds.at(index)!.toFixed(1));
  console.log(`${name}: ${median} tokens/s (median of ${repetitions}, from ${least} to ${most})`);
}
// Dawn keeps the process alive while it has a device.
process.exit();
