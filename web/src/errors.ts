const ADVICE = {
  "no-webgpu": "This browser offers no WebGPU adapter. WebGPU needs a supported GPU, and a page on HTTPS or localhost.",
  "no-jspi": "This browser lacks WebAssembly's JavaScript Promise Integration (JSPI). Try a current Chrome or Edge.",
  download: "The model could not be downloaded.",
  "bad-model": "The file is damaged, or is not a GGUF model that this version can run.",
  "too-large": "The model is too large: files of up to 4 GiB can be loaded.",
  "out-of-memory": "There is too little memory. Try a smaller model or a shorter context.",
  "device-lost": "The GPU device was lost. Load the model again.",
  "no-template": "The model has no chat template that llama.cpp knows.",
  "context-full": "The conversation has filled the model's context.",
  failed: "The model has stopped working. Load it again.",
};

export type ErrorCode = keyof typeof ADVICE;

/** The message can be shown to the user as it is. */
export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly code: ErrorCode;
  /** What the browser, llama.cpp or the engine said. May be empty. */
  readonly detail: string;

  constructor(code: ErrorCode, detail = "") {
    super(detail ? `${ADVICE[code]} (${detail})` : ADVICE[code]);
    this.code = code;
    this.detail = detail;
  }

  /** Whether the model has been freed, and must be loaded again. */
  get isFatal(): boolean {
    return this.code !== "context-full" && this.code !== "no-template";
  }
}

/** llama.cpp tells why a call failed only in its log. */
export function diagnose(logged: string[], otherwise: ErrorCode): ModelError {
  const signs: [ErrorCode, RegExp][] = [
    ["device-lost", /it was lost/],
    ["out-of-memory", /out of memory|(cannot|failed to|unable to) allocate|bad_alloc/i],
  ];
  for (const [code, sign] of signs) {
    const line = logged.find((line) => sign.test(line));
    if (line) return new ModelError(code, line);
  }
  return new ModelError(otherwise, logged[0]);
}
