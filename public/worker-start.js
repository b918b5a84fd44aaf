// Commands can arrive before the worker's WebAssembly is ready, so each waits for it, in order.
import init, { receive } from "./countersign-worker.js";

const ready = init();
ready.catch(reportError);

addEventListener("message", async ({ data }) => {
  await ready;
  receive(data);
});
