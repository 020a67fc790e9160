// The JavaScript that emscripten and wasm-bindgen write beside the two modules.

declare module "*/host.js" {
  type Receive = (instance: WebAssembly.Instance) => void;
  export default function start(options: {
    instantiateWasm(imports: WebAssembly.Imports, receive: Receive): void;
  }): Promise<unknown>;
}

declare module "*/engine_bg.js" {
  export function __wbg_set_wasm(exports: WebAssembly.Exports): void;
}

declare namespace WebAssembly {
  const Suspending: new (body: (...values: number[]) => Promise<unknown>) => Function;
  function promising<A extends unknown[], R>(exported: (...values: A) => R): (...values: A) => Promise<R>;
}
