import { Console } from "./console.js";
import { byId } from "./dom.js";

const view = new Console(byId("console"), "");
const token = /** @type {HTMLInputElement} */ (byId("token"));
token.oninput = () => (view.token = token.value.trim());

view.run((status) => {
  document.title = `${status.service} · Headwater console`;
  byId("service").textContent = status.service;
  byId("about").textContent = `replica ${status.replica} · version ${status.version}`;
  byId("unlock").hidden = !status.lockable;
  byId("lock").textContent = status.unlocked ? "Unlocked" : view.token ? "Wrong token" : "Read only";
});
