// Opens a session under Node, from a built package.

import { openAsBlob } from "node:fs";
import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";

import type { LoadOptions } from "../src/types.js";

export async function openSession(packageDir: string, model: string, options: LoadOptions) {
  const { Session }: typeof import("../src/session.js") = await import(
    pathToFileURL(`${packageDir}/dist/session.js`).href
  );
  return Session.open(
    () => openAsBlob(model),
    async (url) => WebAssembly.compile(await readFile(url)),
    options,
  );
}
