// WebGPU under Node, from npm's webgpu package, which is Dawn.

import { create, globals } from "webgpu";

/** Makes this thread look like a browser's worker. `options` are Dawn's, such as `enable-dawn-features=NAME`. */
export function installWebGpu(options: string[] = []): Pick<GPU, "requestAdapter" | "wgslLanguageFeatures"> {
  const dawn = create(options);
  // Dawn's sets are iterable, but their other methods are not those of a Set.
  const gpu = {
    requestAdapter: dawn.requestAdapter.bind(dawn),
    wgslLanguageFeatures: new Set(dawn.wgslLanguageFeatures),
  };
  const { prototype } = (globals as { GPUSupportedFeatures: Function }).GPUSupportedFeatures;
  prototype.values = prototype[Symbol.iterator];
  // wgpu looks for this global before it trusts `navigator`.
  Object.assign(globalThis, globals, { WorkerGlobalScope: Object });
  Object.assign(navigator, { gpu });
  return gpu;
}
