// Plays the part of a NIP-07 extension in the demo, unless a real one appears.
const EXTENSIONS_APPEAR_WITHIN_MS = 1500;

const ask = async (path, options) => (await fetch(path, options)).json();
const standIn = {
  getPublicKey: () => ask("/demo/key"),
  signEvent: (template) =>
    ask("/demo/sign", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(template),
    }),
};

const label = document.createElement("header");
label.style.cssText =
  "padding: 4px 12px; background: #111827; color: #ededf0; font: 12px/16px system-ui, sans-serif";
document.body.style.cssText = "display: grid; grid-template: auto minmax(0, 1fr) / minmax(0, 1fr)";
document.body.prepend(label);

function sayWhoSigns() {
  label.textContent =
    window.nostr && window.nostr !== standIn
      ? "Demo: your own extension signs, and its key is an admin here."
      : "Demo: a stand-in signer plays the extension, and signs without asking.";
}

sayWhoSigns();
setInterval(sayWhoSigns, 500);
setTimeout(() => (window.nostr ??= standIn), EXTENSIONS_APPEAR_WITHIN_MS);
