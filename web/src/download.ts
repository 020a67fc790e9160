import { ModelError } from "./errors.js";
import type { Progress } from "./types.js";

/** llama.cpp seeks within a model, so it is fetched whole. Browsers keep a large blob on disk. */
export async function download(url: string, onProgress: (progress: Progress) => void): Promise<Blob> {
  try {
    const response = await fetch(url);
    if (!response.ok || !response.body) throw new Error(`status ${response.status}`);
    const size = Number(response.headers.get("Content-Length"));
    let received = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        received += chunk.length;
        onProgress({ stage: "download", fraction: size ? Math.min(received / size, 1) : undefined });
        controller.enqueue(chunk);
      },
    });
    return await new Response(response.body.pipeThrough(counter)).blob();
  } catch (error) {
    throw new ModelError("download", `${url}: ${error instanceof Error ? error.message : error}`);
  }
}
