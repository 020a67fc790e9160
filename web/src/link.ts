// Joins llama.cpp and the engine. They are two WebAssembly modules with one memory, one heap and one function
// table, so pointers mean the same in both, and the glue calls the engine just as it does natively.

import * as engineImports from "./engine_bg.js";
import startHost from "./host.js";

/** The exports of host.c, and of the C library. */
export interface Host {
  memory: WebAssembly.Memory;
  malloc(size: number): number;
  free(pointer: number): void;
  open_device(engineRegistry: number): number;
  load_model(device: number, size: number): number;
  create_context(tokens: number, batchTokens: number): number;
  describe_model(text: number, room: number): number;
  format_chat(strings: number, count: number, text: number, room: number): number;
  tokenize(text: number, size: number, tokens: number, room: number): number;
  spell(token: number, text: number, room: number): number;
  rewind_to(position: number): number;
  evaluate(tokens: number, count: number, position: number): number;
  set_sampling(temperature: number, seed: number): void;
  sample(): number;
}

export type Compile = (url: URL) => Promise<WebAssembly.Module>;

/** What the engine blocks with; see src/gpu/platform/web.rs. */
function parking(): WebAssembly.ModuleImports {
  let resume = () => {};
  const park = new WebAssembly.Suspending(() => new Promise<void>((resolve) => (resume = resolve)));
  return { park, unpark: () => resume() };
}

/** Returns the host, and a function pointer for its `open_device`. Works once in each worker. */
export async function link(compile: Compile, session: WebAssembly.ModuleImports): Promise<[Host, number]> {
  const [hostCode, engineCode] = await Promise.all([
    compile(new URL("./host.wasm", import.meta.url)),
    compile(new URL("./engine_bg.wasm", import.meta.url)),
  ]);
  const { promise, resolve, reject } = Promise.withResolvers<WebAssembly.Instance>();
  const started = startHost({
    instantiateWasm: (imports, receive) => {
      WebAssembly.instantiate(hostCode, { ...imports, session }).then(resolve, reject);
      promise.then(receive, reject);
    },
  });
  const [{ exports: host }] = await Promise.all([promise, started]);

  // The host leaves the first slots empty. The engine fills them from the start, and its registry takes the last.
  const table = host.__indirect_function_table as WebAssembly.Table;
  let slot = 0;
  while (!table.get(slot + 1)) slot++;
  const { exports: engine } = await WebAssembly.instantiate(engineCode, {
    "./engine_bg.js": { ...engineImports, memory: host.memory as WebAssembly.Memory },
    env: host,
    parking: parking(),
  });
  if (table.get(slot)) throw new Error("the engine has outgrown TABLE_BASE in web/CMakeLists.txt");
  table.set(slot, engine.ggml_backend_wgpu_reg);
  engineImports.__wbg_set_wasm(engine);
  (engine.__wbindgen_start as () => void)();
  return [host as unknown as Host, slot];
}
