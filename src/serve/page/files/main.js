// Reads the server's status each second, and shows the model that the address names.

import { duration, element, note, problem, rounded } from "./elements.js";
import { latencyCard } from "./latency.js";
import { heading, modelView } from "./model.js";
import { askJson } from "./protocol.js";

const HISTORY = 120; // readings

const byId = (id) => document.getElementById(id);
const addressOf = (name) => `#${encodeURIComponent(name)}`;
const latency = latencyCard();
const warning = Object.assign(problem(""), { hidden: true });

let statuses = [];
let histories = new Map(); // by name
let listed; // which models the list was made for
let shown; // and which load of which model the view was made for

/** Leaves a text that is already right, which a screen reader would read out again. */
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function activity({ ready, samples, p50, per_second }) {
  if (!ready) return "not served";
  return samples > 0 ? `${duration(p50)}, ${rounded(per_second)} a second` : "idle";
}

/** The links stay while the models do, so that one can keep the focus. */
function showList(chosen) {
  const names = JSON.stringify(statuses.map(({ name }) => name));
  if (names !== listed) {
    listed = names;
    const link = (name) => element("a", { href: addressOf(name) }, element("bdi", {}, name), element("small"));
    byId("models").replaceChildren(...statuses.map(({ name }) => element("li", {}, link(name))));
  }
  byId("models").querySelectorAll("a").forEach((link, i) => {
    link.ariaCurrent = statuses[i] === chosen ? "page" : null;
    setText(link.lastChild, activity(statuses[i]));
  });
}

async function viewOf(status) {
  if (!status) return [note("The server has no models.")];
  if (!status.ready) return [heading(status.name), warning];
  const model = await askJson(`page/models/${encodeURIComponent(status.name)}`);
  return modelView({ ...model, loads: status.loads }, [warning, latency.card]);
}

async function show() {
  const chosen = statuses.find(({ name }) => addressOf(name) === location.hash) ?? statuses[0];
  showList(chosen);
  if (chosen) {
    const lead = chosen.ready ? "Its replacement failed, so the old one still serves" : "It is not served";
    setText(warning, `${lead}: ${chosen.reason}`);
    warning.hidden = !chosen.reason;
    latency.show(histories.get(chosen.name));
  }

  const key = JSON.stringify([chosen?.name, chosen?.ready, chosen?.loads]);
  if (key === shown) return;
  shown = key;
  document.title = chosen ? `${chosen.name} · Tercel` : "Tercel";
  try {
    const view = await viewOf(chosen);
    if (shown === key) byId("model").replaceChildren(...view);
  } catch (error) {
    if (shown !== key) return;
    shown = undefined; // so that the next reading tries again
    byId("model").replaceChildren(problem(error.message));
  }
}

async function read() {
  const server = await askJson("page/status").catch(() => null);
  setText(byId("health"), !server ? "No answer" : server.ready ? "Ready" : "Shutting down");
  byId("health").classList.toggle("ready", Boolean(server?.ready));
  if (!server) return;
  setText(byId("version"), server.version);
  statuses = server.models;
  const extended = (status) => [...(histories.get(status.name) ?? []), status].slice(-HISTORY);
  histories = new Map(statuses.map((status) => [status.name, extended(status)]));
  await show();
}

async function poll() {
  if (listed === undefined || (byId("live").checked && !document.hidden)) await read();
  setTimeout(poll, 1000);
}

addEventListener("hashchange", show);
poll();
