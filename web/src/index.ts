// Runs GGUF language models on the browser's GPU. Each model has a worker of its own.

import { ModelError } from "./errors.js";
import type { LoadOptions, Message, ModelInfo, Piece, ReplyOptions } from "./types.js";
import type { Answer, Request } from "./worker.js";

export { type ErrorCode, ModelError } from "./errors.js";
export type * from "./types.js";

function checkNumber(name: string, value: number | undefined, least: number, kind: "whole number" | "number"): void {
  const isOfKind = kind === "number" ? Number.isFinite : Number.isInteger;
  if (value !== undefined && !(isOfKind(value) && value >= least && value < 2 ** 32)) {
    throw new RangeError(`${name} is ${value}, but must be a ${kind} from ${least} to below 2^32`);
  }
}

export class Model {
  #info!: ModelInfo;
  #worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  /** Aborted when the worker is gone, with the reason that calls then fail with. */
  #life = new AbortController();

  private constructor() {}

  /** Loads a GGUF file. Fails with a {@link ModelError}, or with the signal's reason. */
  static async load(source: Blob | URL | string, options: LoadOptions = {}): Promise<Model> {
    const { contextTokens, onProgress, onLog, signal } = options;
    checkNumber("contextTokens", contextTokens, 1, "whole number");
    const request = { source: source instanceof Blob ? source : new URL(source, location.href).href, contextTokens };
    // Asked here too, because a browser that old may not even start the worker.
    if (!navigator.gpu) throw new ModelError("no-webgpu");
    const model = new Model();
    model.#worker.onmessage = ({ data }: MessageEvent<Answer>) => onLog?.(data.log!);
    model.#worker.onerror = ({ message }) =>
      model.#end(new ModelError("failed", message ?? "the worker did not start"));
    try {
      for await (const { progress, info } of model.#ask(request, signal)) {
        if (progress) onProgress?.(progress);
        if (info) model.#info = info;
      }
      return model;
    } catch (error) {
      model.free();
      throw error;
    }
  }

  get info(): ModelInfo {
    return this.#info;
  }

  /**
   * Streams the answer to a conversation. What it shares with the last one is not read again. Leaving the loop
   * cancels the reply; so does the signal, whose reason is then thrown. Replies that overlap take turns.
   */
  async *reply(messages: Message[], { signal, ...options }: ReplyOptions = {}): AsyncGenerator<Piece, void> {
    if (
      !messages.length ||
      messages.some(({ role, content }) => typeof role !== "string" || typeof content !== "string")
    ) {
      throw new TypeError("a reply needs at least one message, each with a role and a content that are strings");
    }
    checkNumber("maxTokens", options.maxTokens, 1, "whole number");
    checkNumber("temperature", options.temperature, 0, "number");
    checkNumber("seed", options.seed, 0, "whole number");
    // A framework's proxies cannot be sent to a worker.
    const plain = messages.map(({ role, content }) => ({ role, content }));
    for await (const { piece } of this.#ask({ messages: plain, options }, signal)) yield piece!;
  }

  /** Releases the worker, its memory and its GPU device. Replies under way end with an AbortError. */
  free(): void {
    this.#end(new DOMException("The model has been freed.", "AbortError"));
  }

  #end(reason: Error): void {
    this.#worker.terminate();
    this.#life.abort(reason);
  }

  async *#ask(request: Request, signal: AbortSignal | undefined): AsyncGenerator<Answer, void> {
    const stop = AbortSignal.any([this.#life.signal, ...(signal ? [signal] : [])]);
    stop.throwIfAborted();
    const { port1: port, port2: remote } = new MessageChannel();
    const cancel = () => port.postMessage("cancel");
    const answers = new ReadableStream<Answer>({
      start(controller) {
        port.onmessage = ({ data }) => stop.aborted || controller.enqueue(data);
        stop.onabort = () => (cancel(), controller.error(stop.reason));
      },
    }).getReader();
    try {
      this.#worker.postMessage(request, [remote]);
      for (let answer; !(answer = (await answers.read()).value!).done;) {
        if (!answer.error) {
          yield answer;
          continue;
        }
        const error = new ModelError(answer.error.code, answer.error.detail);
        if (error.isFatal) this.#end(error);
        throw error;
      }
    } finally {
      stop.onabort = null;
      cancel();
      port.close();
    }
  }
}
