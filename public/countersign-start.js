// Starts the page in index.html, and defines <countersign-page> for a host's own page.
import init, { mount } from "./countersign-page.js";

const compiled = fetch(new URL("./countersign-page_bg.wasm", import.meta.url))
  // Hosts do not all know the type, which compiling during the download needs.
  .then(({ body }) =>
    WebAssembly.compileStreaming(
      new Response(body, { headers: { "Content-Type": "application/wasm" } }),
    ),
  );
const ready = compiled.then((module) => init({ module_or_path: module }));
const roots = new Set();

/** Returns a function that takes the page down again. */
function start(root, { embedded, settings }) {
  const worker = new Worker(new URL("./worker-start.js", import.meta.url), { type: "module" });
  worker.onerror = ({ message }) =>
    showFailure(root, message ?? "The page's worker could not be loaded.");
  const config =
    settings == null
      ? fetch(new URL("config.json", import.meta.url), { cache: "no-cache" })
      : undefined;
  // The worker may connect early. It is `mount` that checks the settings, and reports what is wrong with them.
  (config?.then((response) => response.clone().text()) ?? Promise.resolve(settings))
    .then((text) => worker.postMessage([JSON.parse(text).relays].flat()))
    .catch(() => {});
  const mounted = ready.then(async () => {
    worker.postMessage(await compiled);
    return mount(root, worker, embedded, settings, config);
  });
  mounted.catch((error) => showFailure(root, error));
  roots.add(root);
  return () => {
    roots.delete(root);
    worker.terminate();
    mounted.then((page) => page.free());
  };
}

function showFailure(root, cause) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const alert = Object.assign(element("div"), { className: "countersign alone", role: "alert" });
  const reload = Object.assign(element("button", "Reload"), { onclick: () => location.reload() });
  const advice =
    "It no longer shows what is waiting. Decisions that you signed are safe, and are sent after a reload.";
  alert.append(
    element("h1", "The page has stopped"),
    element("p", advice),
    element("pre", String(cause)),
    reload,
  );
  root.replaceChildren(alert);
}

addEventListener("countersign-panic", ({ detail }) =>
  roots.forEach((root) => showFailure(root, detail)),
);

class CountersignPage extends HTMLElement {
  #stop;

  connectedCallback() {
    const href = new URL("./countersign.css", import.meta.url);
    const root = Object.assign(document.createElement("div"), { className: "countersign-root" });
    const shadow = this.shadowRoot ?? this.attachShadow({ mode: "open" });
    shadow.replaceChildren(
      Object.assign(document.createElement("link"), { rel: "stylesheet", href }),
      root,
    );
    this.#stop = start(root, { embedded: true, settings: this.getAttribute("settings") });
  }

  disconnectedCallback() {
    this.#stop();
  }
}

customElements.define("countersign-page", CountersignPage);

const ownPage = document.querySelector("body > .countersign-root");
if (ownPage) start(ownPage, { embedded: false });
