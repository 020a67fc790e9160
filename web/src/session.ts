// One model and its conversation, on the calling thread. Calls must not overlap.

import { diagnose, type ErrorCode, ModelError } from "./errors.js";
import { type Compile, type Host, link } from "./link.js";
import type { LoadOptions, Message, ModelInfo, Piece, ReplyOptions } from "./types.js";

/** A prompt is read, and can be cancelled, in batches of this many tokens. */
const BATCH_TOKENS = 512;
/** A large tensor is read in pieces, so that there is no second copy of it. */
const READ_BYTES = 16 << 20;

async function findAdapter(): Promise<Pick<ModelInfo, "adapter" | "isSoftware">> {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new ModelError("no-webgpu");
  if (!WebAssembly.Suspending) throw new ModelError("no-jspi");
  const { description, vendor, architecture, isFallbackAdapter } = adapter.info;
  return { adapter: description || `${vendor} ${architecture}`.trim() || "unnamed", isSoftware: isFallbackAdapter };
}

export class Session {
  info!: ModelInfo;
  #host!: Host;
  /** Every error that has been logged. None can be recovered from. */
  #errors: string[] = [];
  /** The tokens that the model has seen. */
  #history: number[] = [];

  /** `fetchModel` is called only once the browser has proved able to run a model. */
  static async open(fetchModel: () => Promise<Blob>, compile: Compile, options: LoadOptions): Promise<Session> {
    const adapter = await findAdapter();
    const file = await fetchModel();
    // llama.cpp holds file offsets in a size_t.
    if (file.size >= 2 ** 32) throw new ModelError("too-large");
    const session = new Session();
    const [host, registry] = await link(compile, session.#imports(file, options));
    session.#host = host;
    const device = await session.#call("no-webgpu", host.open_device, registry);
    await session.#call("bad-model", host.load_model, device, file.size);
    const contextTokens = await session.#call(
      "failed",
      host.create_context,
      options.contextTokens ?? 4096,
      BATCH_TOKENS,
    );
    const description = new TextDecoder().decode(session.#output(host.describe_model));
    session.info = { ...adapter, description, contextTokens, memoryBytes: host.memory.buffer.byteLength };
    return session;
  }

  #imports(file: Blob, { onProgress, onLog }: LoadOptions): WebAssembly.ModuleImports {
    return {
      read_model: new WebAssembly.Suspending(async (offset, data, size) => {
        try {
          const piece = await file.slice(offset, offset + Math.min(size >>> 0, READ_BYTES)).arrayBuffer();
          this.#bytes(data).set(new Uint8Array(piece));
          return piece.byteLength;
        } catch (error) {
          this.#errors.push(String(error));
          return -1;
        }
      }),
      on_progress: (fraction: number) => onProgress?.({ stage: "load", fraction }),
      on_log: (isError: number, pointer: number) => {
        const bytes = this.#bytes(pointer);
        const text = new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
        if (isError) this.#errors.push(text.trim());
        onLog?.(text);
      },
    };
  }

  /** Valid until the memory next grows. */
  #bytes(pointer: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.#host.memory.buffer, pointer >>> 0);
  }

  #allocate(size: number): number {
    const pointer = this.#host.malloc(size);
    if (!pointer) throw new ModelError("out-of-memory");
    return pointer;
  }

  #copyIn(bytes: Uint8Array): number {
    const pointer = this.#allocate(bytes.length);
    this.#bytes(pointer).set(bytes);
    return pointer;
  }

  /** Calls a function that may wait for the GPU or the file, and that returns 0 on failure. */
  async #call<A extends number[]>(
    otherwise: ErrorCode,
    exported: (...values: A) => number,
    ...values: A
  ): Promise<number> {
    const result = await WebAssembly.promising(exported)(...values).catch(
      (error) => void this.#errors.push(String(error)),
    );
    // A wait for the GPU cannot return its failure, which then shows only in the log.
    if (!result || this.#errors.some((line) => line.includes("the device has failed")))
      throw diagnose(this.#errors, otherwise);
    return result;
  }

  /** Calls a function that fills a buffer and returns the size that it needs. Empty if that is negative. */
  #output(fill: (pointer: number, room: number) => number, room = 256): Uint8Array<ArrayBuffer> {
    const pointer = this.#allocate(room);
    const size = Math.max(fill(pointer, room), 0);
    const bytes = size < room ? this.#bytes(pointer).slice(0, size) : undefined;
    this.#host.free(pointer);
    return bytes ?? this.#output(fill, size + 4);
  }

  #tokenize(messages: Message[]): number[] {
    const host = this.#host;
    const fields = messages.flatMap(({ role, content }) => [role, content]);
    const strings = this.#copyIn(
      new TextEncoder().encode(fields.map((field) => `${field.replaceAll("\0", "")}\0`).join("")),
    );
    const prompt = this.#output((text, room) => host.format_chat(strings, messages.length, text, room));
    host.free(strings);
    if (!prompt.length) throw new ModelError("no-template");
    const text = this.#copyIn(prompt);
    const tokens = this.#output(
      (tokens, room) => host.tokenize(text, prompt.length, tokens, room),
      4 * prompt.length + 16,
    );
    host.free(text);
    return [...new Int32Array(tokens.buffer)];
  }

  /** Forgets all but the first `count` tokens, or else all of them. */
  rewind(count: number): Promise<void> {
    return WebAssembly.promising(this.#host.rewind_to)(count).then((left) => void (this.#history.length = left));
  }

  /** Appends one batch of tokens, and waits for the last one's logits. */
  async evaluate(tokens: number[]): Promise<void> {
    if (this.#history.length + tokens.length > this.info.contextTokens) throw new ModelError("context-full");
    const pointer = this.#copyIn(new Uint8Array(Int32Array.from(tokens).buffer));
    await this.#call("failed", this.#host.evaluate, pointer, tokens.length, this.#history.length);
    this.#host.free(pointer);
    this.#history.push(...tokens);
  }

  async *reply(messages: Message[], options: ReplyOptions): AsyncGenerator<Piece> {
    const { maxTokens = Infinity, temperature = 0.7, seed = Math.random() * 2 ** 32, signal } = options;
    const prompt = this.#tokenize(messages);
    if (prompt.length > this.info.contextTokens) throw new ModelError("context-full");
    // The last token is always evaluated again, for its logits.
    await this.rewind(
      prompt.findIndex((token, index) => token !== this.#history[index] || index + 1 === prompt.length),
    );
    while (this.#history.length < prompt.length) {
      if (signal?.aborted) return;
      await this.evaluate(prompt.slice(this.#history.length, this.#history.length + BATCH_TOKENS));
    }

    this.#host.set_sampling(temperature, seed);
    const decoder = new TextDecoder();
    let start = 0;
    for (let count = 0; !signal?.aborted; count++) {
      const token = await WebAssembly.promising(this.#host.sample)();
      if (token < 0) return;
      const text = decoder.decode(
        this.#output((text, room) => this.#host.spell(token, text, room)),
        { stream: true },
      );
      if (count === 1) start = performance.now();
      yield {
        token,
        text,
        tokensPerSecond: count > 1 ? (1000 * (count - 1)) / (performance.now() - start) : undefined,
      };
      if (count + 1 >= maxTokens) return;
      await this.evaluate([token]);
    }
  }
}
