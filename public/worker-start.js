// The first message is the compiled module. Commands may follow before it is ready, so each waits, in order.
import init, { receive } from "./countersign-page.js";

let ready;

addEventListener("message", async ({ data }) => {
  if (!ready) return void (ready = init({ module_or_path: data })).catch(reportError);
  await ready;
  receive(data);
});
