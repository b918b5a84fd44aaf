// Starts the page in index.html, and defines <countersign-page> for a host's own page.
const NOT_LOADED = {
  title: "The page could not be loaded",
  advice: "One of its files is missing or blocked. Check that the whole folder is on the host.",
};
const STOPPED = {
  title: "The page has stopped",
  advice:
    "It no longer shows what is waiting. Decisions that you signed are safe, and are sent after a reload.",
};

const beside = (name) => new URL(name, import.meta.url);
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

const compiled = compile(beside("./countersign-page_bg.wasm"));
const ready = Promise.all([import("./countersign-page.js"), compiled]).then(
  async ([exports, module]) => {
    await exports.default({ module_or_path: module });
    return exports;
  },
);
const roots = new Set();
const elements = new Set();

async function compile(url) {
  const { ok, status, headers, body } = await fetch(url);
  if (!ok) throw new Error(`${url} could not be loaded (status ${status}).`);
  if (headers.get("Content-Type")?.startsWith("text/html"))
    throw new Error(`${url} could not be loaded: the host sent a web page in its place.`);
  // Hosts do not all know the type, which compiling during the download needs.
  const typed = new Response(body, { headers: { "Content-Type": "application/wasm" } });
  return WebAssembly.compileStreaming(typed);
}

/** `options` are part of `Mounting` in `src/start.rs`. Returns a function that takes the page down again. */
function start(root, options) {
  const workerUrl = beside("./worker-start.js");
  const worker = new Worker(workerUrl, { type: "module" });
  worker.onerror = ({ message }) =>
    message
      ? showFailure(root, STOPPED, message)
      : showFailure(root, NOT_LOADED, `${workerUrl}, or what it imports, could not be loaded.`);
  const config =
    options.settings == null ? fetch(beside("config.json"), { cache: "no-cache" }) : undefined;
  // The worker may connect early. It is `mount` that checks the settings, and reports what is wrong with them.
  (config?.then((response) => response.clone().text()) ?? Promise.resolve(options.settings))
    .then((text) => worker.postMessage([JSON.parse(text).relays].flat()))
    .catch(() => {});
  const mounted = ready.then(async ({ mount }) => {
    worker.postMessage(await compiled);
    const folder = beside(".").pathname;
    return mount({ ...options, root, worker, config, folder, notifyFromWorker });
  });
  mounted.catch((error) => showFailure(root, NOT_LOADED, error));
  roots.add(root);
  return () => {
    roots.delete(root);
    worker.terminate();
    mounted.then(
      (page) => page.free(),
      () => {},
    );
  };
}

/** Safari keeps a page for the Back button with its worker frozen. If that is in the middle of a write, no other page
 * can use the storage. So the page is taken down when it is left, and started anew. */
function onLeaveAndReturn(leave, comeBack) {
  addEventListener("pagehide", ({ persisted }) => persisted && leave());
  addEventListener("pageshow", ({ persisted }) => persisted && comeBack());
}

/** The worker's scope holds no page, so that a host's own service worker is left alone. */
async function notifyFromWorker(title, options) {
  const script = beside("./notification-worker.js");
  const scope = beside("notifications/");
  const registration = await navigator.serviceWorker.register(script, { scope });
  const starting = registration.installing ?? registration.waiting;
  while (!registration.active && starting.state !== "redundant")
    await new Promise((resolve) => starting.addEventListener("statechange", resolve));
  await registration.showNotification(title, options);
}

/** The root leaves the document, so that nothing that mounts later shows beside the notice. */
function showFailure(root, { title, advice }, cause) {
  const alert = create("div", { className: "countersign alone", role: "alert" });
  alert.append(
    create("h1", { textContent: title }),
    create("p", { textContent: advice }),
    create("pre", { textContent: String(cause) }),
    create("button", { textContent: "Reload", onclick: () => location.reload() }),
  );
  const notice = root.cloneNode(false);
  notice.append(alert);
  root.replaceWith(notice);
}

addEventListener("countersign-panic", ({ detail }) =>
  roots.forEach((root) => showFailure(root, STOPPED, detail)),
);

class CountersignPage extends HTMLElement {
  static observedAttributes = ["settings", "address", "address-prefix"];
  #stop;
  #isRestartDue = false;

  static {
    onLeaveAndReturn(
      () => elements.forEach((element) => element.#stopNow()),
      () => elements.forEach((element) => element.#restartSoon()),
    );
  }

  get settings() {
    return this.getAttribute("settings");
  }

  /** Takes JSON text or an object. */
  set settings(value) {
    if (value == null) this.removeAttribute("settings");
    else this.setAttribute("settings", typeof value === "string" ? value : JSON.stringify(value));
  }

  connectedCallback() {
    elements.add(this);
    // A property that was set before the element was defined hides the setter.
    if (Object.hasOwn(this, "settings")) {
      const { settings } = this;
      delete this.settings;
      this.settings = settings;
    }
    this.#restartSoon();
  }

  attributeChangedCallback(_name, before, after) {
    if (before !== after) this.#restartSoon();
  }

  disconnectedCallback() {
    elements.delete(this);
    this.#stopNow();
  }

  #stopNow() {
    this.#stop?.();
    this.#stop = undefined;
  }

  /** Frameworks set attributes one by one, and after they have added the element. */
  #restartSoon() {
    if (this.#isRestartDue) return;
    this.#isRestartDue = true;
    queueMicrotask(() => {
      this.#isRestartDue = false;
      this.#stopNow();
      if (this.isConnected) this.#start();
    });
  }

  #start() {
    // A translator would change what is about to be signed, and replaces the nodes that the page updates.
    const root = create("div", { className: "countersign-root notranslate", translate: false });
    const href = beside("./countersign.css");
    const onerror = () => showFailure(root, NOT_LOADED, `${href} could not be loaded.`);
    const shadow = this.shadowRoot ?? this.attachShadow({ mode: "open" });
    shadow.replaceChildren(create("link", { rel: "stylesheet", href, onerror }), root);
    this.#stop = start(root, {
      embedded: true,
      settings: this.settings,
      address: this.getAttribute("address"),
      addressPrefix: this.getAttribute("address-prefix"),
    });
  }
}

customElements.define("countersign-page", CountersignPage);

/** On iOS the keyboard covers the page, and with it the buttons that decide. Other browsers shrink the page. */
function fitAboveKeyboard(root) {
  visualViewport.addEventListener("resize", () => {
    const isCovered = visualViewport.scale === 1 && visualViewport.height < innerHeight - 1;
    root.style.height = isCovered ? `${visualViewport.height}px` : "";
    if (isCovered) scrollTo(0, 0);
  });
}

const ownPage = document.querySelector("body > .countersign-root");
if (ownPage) {
  ownPage.replaceChildren();
  fitAboveKeyboard(ownPage);
  onLeaveAndReturn(start(ownPage, { embedded: false }), () => location.reload());
  // A one-time link that is pasted into an open page changes only the fragment.
  addEventListener("hashchange", () => location.hash.includes("=") && location.reload());
  // WebKit may run this script while the stylesheet is still on its way.
  addEventListener("load", () => {
    const isStyled = getComputedStyle(ownPage).containerName === "page";
    if (ownPage.isConnected && !isStyled)
      showFailure(ownPage, NOT_LOADED, "Its stylesheet could not be loaded.");
  });
}
