import { Console } from "./console.js";
import { byId, nameOf } from "./dom.js";
import { patch } from "./patch.js";

const view = new Console(byId("console"), "");
const token = /** @type {HTMLInputElement} */ (byId("token"));
token.oninput = () => (view.link.token = token.value.trim());

/** @type {(id: string, text: string) => void} */
const say = (id, text) => patch(byId(id), [new Text(text)]);

view.run((status) => {
  const name = status.shadow ? `${status.service}, shadow ${status.shadow}` : status.service;
  document.title = `${name} · Headwater console`;
  say("service", name);
  say("about", `as seen from ${nameOf(status.self)}`);
  say("lock", status.unlocked ? "Unlocked" : view.link.token ? "Wrong token" : "Read only");
  byId("unlock").hidden = !status.lockable;
});
