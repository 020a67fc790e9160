// Runs a session for index.ts. Each request brings a port, which carries its answers back; a message on it cancels.

import { download } from "./download.js";
import { diagnose, type ErrorCode, ModelError } from "./errors.js";
import { Session } from "./session.js";
import type { Message, ModelInfo, Piece, Progress, ReplyOptions } from "./types.js";

export type Request =
  | { source: Blob | string; contextTokens: number | undefined }
  | { messages: Message[]; options: Omit<ReplyOptions, "signal"> };

export interface Answer {
  progress?: Progress;
  log?: string;
  info?: ModelInfo;
  piece?: Piece;
  /** Either of these is the last. */
  error?: { code: ErrorCode; detail: string };
  done?: true;
}

let session: Session;
let queue = Promise.resolve();

async function serve(request: Request, send: (answer: Answer) => void, signal: AbortSignal): Promise<void> {
  if ("messages" in request) {
    for await (const piece of session.reply(request.messages, { ...request.options, signal })) send({ piece });
    return;
  }
  const { source, contextTokens } = request;
  const onProgress = (progress: Progress) => send({ progress });
  session = await Session.open(
    async () => (typeof source === "string" ? download(source, onProgress) : source),
    (url) => WebAssembly.compileStreaming(fetch(url)),
    { contextTokens, onProgress, onLog: (log) => postMessage({ log } satisfies Answer) },
  );
  send({ info: session.info });
}

addEventListener("message", ({ data, ports }: MessageEvent<Request>) => {
  const [port, cancel] = [ports[0]!, new AbortController()];
  port.onmessage = () => cancel.abort();
  const send = (answer: Answer) => port.postMessage(answer);
  queue = queue
    .then(() => serve(data, send, cancel.signal))
    .then(
      () => send({ done: true }),
      (error) => {
        const { code, detail } = error instanceof ModelError ? error : diagnose([String(error)], "failed");
        send({ error: { code, detail } });
      },
    )
    .finally(() => port.close());
});

// A failure in one of the engine's callbacks would otherwise leave a request waiting for ever.
addEventListener("unhandledrejection", ({ reason }) => reportError(reason));
