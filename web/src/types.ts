export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface Progress {
  stage: "download" | "load";
  /** From 0 to 1. Undefined while a download's size is unknown. */
  fraction: number | undefined;
}

export interface LoadOptions {
  /** The longest conversation, in tokens: 4096, or the model's own limit if that is lower. */
  contextTokens?: number;
  onProgress?: (progress: Progress) => void;
  /** Receives the log of llama.cpp and the engine, piece by piece. */
  onLog?: (text: string) => void;
  signal?: AbortSignal;
}

export interface ModelInfo {
  /** Architecture, size and weight format. */
  description: string;
  adapter: string;
  /** Whether the adapter runs on the CPU, and so is slow. */
  isSoftware: boolean;
  contextTokens: number;
  /** The size of WebAssembly's memory after loading. */
  memoryBytes: number;
}

export interface ReplyOptions {
  /** By default a reply goes on until the model ends it. */
  maxTokens?: number;
  /** 0.7 by default; 0 always takes the likeliest token. */
  temperature?: number;
  /** Random by default. */
  seed?: number;
  signal?: AbortSignal;
}

/** One token of a reply. */
export interface Piece {
  token: number;
  /** Whole characters only, so it is empty for a token that ends within one. */
  text: string;
  /** Undefined for the first two tokens, which may wait for kernels to be compiled and are not counted. */
  tokensPerSecond: number | undefined;
}
