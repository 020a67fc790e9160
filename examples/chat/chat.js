import { Model, ModelError } from "ggml-wgpu";

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
function element(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new TypeError(`#${id} is no ${kind.name}`);
}

const ask = element("ask", HTMLFormElement);
const conversation = element("conversation", HTMLElement);
const error = element("error", HTMLElement);
const file = element("file", HTMLInputElement);
const progress = element("progress", HTMLProgressElement);
const question = element("question", HTMLTextAreaElement);
const send = element("send", HTMLButtonElement);
const speed = element("speed", HTMLOutputElement);
const status = element("status", HTMLElement);
const stop = element("stop", HTMLButtonElement);

/** @type {Model | undefined} */
let model;
/** @type {import("ggml-wgpu").Message[]} */
let messages = [];
/** The load or reply under way. @type {AbortController | undefined} */
let task;

function showState() {
  send.disabled = !model || !!task;
  stop.hidden = !task;
  progress.hidden = !task || !!model;
  if (!task && !model) status.textContent = "No model is loaded.";
}

/**
 * Runs `work` in place of the task under way, and shows its failure.
 * @param {(signal: AbortSignal) => Promise<void>} work
 */
async function start(work) {
  task?.abort();
  const mine = (task = new AbortController());
  error.hidden = true;
  showState();
  try {
    await work(mine.signal);
  } catch (reason) {
    if (mine.signal.aborted) return;
    error.textContent = reason instanceof Error ? reason.message : String(reason);
    error.hidden = false;
    if (reason instanceof ModelError && reason.isFatal) model = undefined;
  } finally {
    if (task === mine) task = undefined;
    showState();
  }
}

/** @param {import("ggml-wgpu").Progress} step */
function showProgress({ stage, fraction }) {
  status.textContent = stage === "download" ? "Downloading…" : "Loading onto the GPU…";
  if (fraction === undefined) progress.removeAttribute("value");
  else progress.value = fraction;
}

/** @param {File | string} source */
function load(source) {
  model?.free();
  model = undefined;
  showProgress({ stage: typeof source === "string" ? "download" : "load", fraction: undefined });
  start(async (signal) => {
    model = await Model.load(source, {
      signal,
      onProgress: showProgress,
      onLog: (text) => console.debug(text.trimEnd()),
    });
    const { adapter, isSoftware } = model.info;
    const name = typeof source === "string" ? source.split("/").at(-1) : source.name;
    status.textContent = `${name} on ${adapter}${isSoftware ? " (a software adapter, and so very slow)" : ""}`;
    question.focus();
  });
}

/** @param {import("ggml-wgpu").Message} message */
function addBubble({ role, content }) {
  const bubble = Object.assign(document.createElement("p"), { className: role, textContent: content });
  conversation.append(bubble);
  bubble.scrollIntoView({ block: "end" });
  return bubble;
}

/**
 * @param {Model} model
 * @param {AbortSignal} signal
 */
async function converse(model, signal) {
  /** @type {[import("ggml-wgpu").Message, import("ggml-wgpu").Message]} */
  const [asked, answer] = [
    { role: "user", content: question.value },
    { role: "assistant", content: "" },
  ];
  const [history, bubbles] = [messages, /** @type {const} */ ([addBubble(asked), addBubble(answer)])];
  const temperature = element("temperature", HTMLInputElement).valueAsNumber;
  question.value = speed.value = "";
  try {
    for await (const { text, tokensPerSecond } of model.reply([...history, asked], { temperature, signal })) {
      const isAtEnd = conversation.scrollHeight - conversation.scrollTop - conversation.clientHeight < 40;
      bubbles[1].textContent = answer.content += text;
      if (isAtEnd) conversation.scrollTop = conversation.scrollHeight;
      if (tokensPerSecond) speed.value = `${tokensPerSecond.toFixed(1)} tokens/s`;
    }
  } finally {
    if (answer.content) {
      history.push(asked, answer);
    } else {
      // A question that got no answer goes back to where it was typed.
      bubbles.forEach((bubble) => bubble.remove());
      question.value ||= asked.content;
    }
  }
}

element("choose", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  load(element("url", HTMLInputElement).value.trim());
};
element("browse", HTMLButtonElement).onclick = () => file.click();
file.onchange = () => {
  if (file.files?.[0]) load(file.files[0]);
  // Otherwise the same file could not be chosen again.
  file.value = "";
};
ask.onsubmit = (event) => {
  event.preventDefault();
  const loaded = model;
  if (loaded && !task) start((signal) => converse(loaded, signal));
};
question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  ask.requestSubmit();
};
stop.onclick = () => task?.abort();
element("clear", HTMLButtonElement).onclick = () => {
  if (model) task?.abort();
  messages = [];
  conversation.replaceChildren();
  error.hidden = true;
};
