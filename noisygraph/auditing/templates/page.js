"use strict";
// Users' text reaches the page only as text nodes, never as markup.

const ROW_HEIGHT = 56;
const OUTCOMES = { accept: "Accepted", reject: "Rejected", change: "Changed" };

const $ = (id) => document.getElementById(id);
const { classes, class_sizes, nodes, suspects, ...data } = JSON.parse($("data").textContent);
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const chance = (p) => (p < 0.001 ? "under 0.1%" : p > 0.999 ? "over 99.9%" : percent(p));
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

for (const [index, suspect] of suspects.entries()) {
  Object.assign(suspect, nodes[suspect.node], { rank: index + 1 });
  const { key, text, label, suggested } = suspect;
  suspect.searchable = fold([key, text, classes[label], classes[suggested]].join(" "));
}

let shown = suspects;
let position = 0;
const undoStack = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function userText(className, text) {
  return Object.assign(element("span", className, text), { dir: "auto", title: text });
}

function chip(label, suspect) {
  const role = { [suspect.label]: "given", [suspect.suggested]: "suggested" }[label] ?? "";
  return userText(`chip ${role}`, classes[label] ?? "no label");
}

// Decisions. Each is the chosen class, stored on its own so that two tabs lose nothing.

const storageKey = (suspect) => `noisygraph/${data.snapshot_hash}/${suspect.key}`;

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    $("unsaved").hidden = false;
  }
}

function loadDecisions() {
  withStorage((storage) => {
    for (const suspect of suspects) {
      const stored = storage.getItem(storageKey(suspect));
      suspect.chosen = stored === null ? undefined : Number(stored);
    }
  });
}

function store(suspect, chosen) {
  suspect.chosen = chosen;
  withStorage((storage) => {
    if (chosen === undefined) storage.removeItem(storageKey(suspect));
    else storage.setItem(storageKey(suspect), chosen);
  });
}

function decisionOf({ chosen, label, suggested }) {
  if (chosen === undefined) return "undecided";
  return { [label]: "reject", [suggested]: "accept" }[chosen] ?? "change";
}

function decide(chosen) {
  const suspect = shown[position];
  undoStack.push([suspect, suspect.chosen]);
  store(suspect, chosen);
  select(position + (chosen === undefined ? 0 : 1));
}

function undo() {
  if (!undoStack.length) return;
  const [suspect, chosen] = undoStack.pop();
  store(suspect, chosen);
  if (!shown.includes(suspect)) filterByClasses("", "");
  select(shown.indexOf(suspect));
}

function download() {
  const rows = suspects
    .filter((suspect) => suspect.chosen !== undefined)
    .map((suspect) => ({
      ...suspect,
      label: classes[suspect.label],
      suggested: classes[suspect.suggested],
      decision: decisionOf(suspect),
      new_label: decisionOf(suspect) === "change" ? classes[suspect.chosen] : "",
    }));
  const formula = new RegExp(data.formula);
  const quote = (text) => `"${text.replace(formula, "'").replaceAll('"', '""')}"`;
  const line = (row) => data.columns.map((name) => quote(row[name])).join();
  const lines = [data.columns.join(), ...[...data.earlier, ...rows].map(line), ""];
  const file = new Blob(["\ufeff", lines.join("\r\n")], { type: "text/csv" });
  const link = { href: URL.createObjectURL(file), download: "decisions.csv" };
  Object.assign(element("a", ""), link).click();
}

// The list. Only the rows in view exist, so its length does not slow the page.

function applyFilters() {
  const words = fold($("search").value).split(/\s+/);
  const passes = (id, value) => ["", String(value)].includes($(id).value);
  shown = suspects.filter(
    (suspect) =>
      passes("given-filter", suspect.label) &&
      passes("suggested-filter", suspect.suggested) &&
      passes("status-filter", decisionOf(suspect)) &&
      words.every((word) => suspect.searchable.includes(word)),
  );
  $("list-rows").style.height = `${shown.length * ROW_HEIGHT}px`;
  $("count").textContent = `${count(shown.length)} of ${count(suspects.length)} suspects`;
  select(shown.findIndex((suspect) => suspect.chosen === undefined));
}

function filterByClasses(given, suggested) {
  $("search").value = $("status-filter").value = "";
  $("given-filter").value = given;
  $("suggested-filter").value = suggested;
  applyFilters();
}

function select(index) {
  position = Math.max(0, Math.min(index, shown.length - 1));
  const list = $("list");
  const [earliest, latest] = [(position + 2) * ROW_HEIGHT - list.clientHeight, position * ROW_HEIGHT];
  list.scrollTop = Math.min(Math.max(list.scrollTop, earliest), latest);
  drawList();
  drawSuspect();
  const decided = suspects.filter((suspect) => suspect.chosen !== undefined).length;
  $("progress").textContent = `${count(decided)} of ${count(suspects.length)} decided`;
  $("progress-bar").value = decided / (suspects.length || 1);
  $("download").disabled = !decided && !data.earlier.length;
}

function drawList() {
  const first = Math.max(0, Math.floor($("list").scrollTop / ROW_HEIGHT) - 5);
  const inView = shown.slice(first, first + Math.ceil($("list").clientHeight / ROW_HEIGHT) + 10);
  $("list-rows").replaceChildren(...inView.map((suspect, i) => listRow(suspect, first + i)));
}

function listRow(suspect, index) {
  const outcome = OUTCOMES[decisionOf(suspect)];
  const target = suspect.chosen === suspect.label ? [] : ["→", chip(suspect.chosen ?? suspect.suggested, suspect)];
  const row = element(
    "div",
    outcome ? "row decided" : "row",
    userText("line", suspect.text || suspect.key),
    element("small", "", suspect.score.toFixed(3)),
    element("span", "move", chip(suspect.label, suspect), ...target),
    element("small", "outcome", outcome ?? ""),
  );
  Object.assign(row, { role: "option", ariaSelected: index === position, onclick: () => select(index) });
  Object.assign(row.style, { top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
  return row;
}

// The selected suspect.

function drawSuspect() {
  const suspect = shown[position];
  $("suspect").hidden = !suspect;
  $("empty").hidden = Boolean(suspect);
  if (!suspect) return;
  const decision = decisionOf(suspect);
  const about = `Suspect ${count(suspect.rank)} · score ${suspect.score.toFixed(3)} · key `;
  $("about").replaceChildren(about, userText("", suspect.key));
  $("text").textContent = suspect.text || suspect.key;
  for (const [id, label, probability] of [
    ["reject", suspect.label, suspect.label_probability],
    ["accept", suspect.suggested, suspect.suggested_probability],
    ["change", decision === "change" ? suspect.chosen : undefined],
  ]) {
    $(id).ariaPressed = id === decision;
    $(id).querySelector("b").textContent = classes[label] ?? "…";
    $(id).querySelector("small")?.replaceChildren(`Probability ${chance(probability)}`);
  }
  $("undo").disabled = !undoStack.length;
  $("clear").disabled = decision === "undecided";
  $("similar-note").textContent = suspect.similar.length ? "by their features" : "none";
  $("neighbours-note").textContent = `${count(suspect.neighbours)} in all`;
  const similarShare = (label) =>
    suspect.similar.filter((node) => nodes[node].label === label).length / (suspect.similar.length || 1);
  drawShares("similar-shares", similarShare(suspect.label), similarShare(suspect.suggested), "");
  drawShares("neighbours-shares", suspect.label_share, suspect.suggested_share, data.weighted ? ", by weight" : "");
  const item = ({ key, text, label }) => element("li", "", element("div", "", chip(label, suspect), userText("", text || key)));
  $("similar").replaceChildren(...suspect.similar.map((node) => item(nodes[node])));
  $("neighbours").replaceChildren(...suspect.linked.map((node) => item(nodes[node])));
}

function bar(className, share) {
  const made = element("span", className);
  made.style.width = `${100 * share}%`;
  return made;
}

function drawShares(id, given, suggested, remark) {
  const words = `${Math.round(100 * given)}% given label, ${Math.round(100 * suggested)}% suggested${remark}`;
  $(id).replaceChildren(element("div", "bar", bar("given", given), bar("suggested", suggested)), words);
}

function listClasses() {
  const typed = fold($("class-search").value.trim());
  const matches = classes
    .map((name, label) => ({ name, label, exact: fold(name) === typed }))
    .filter(({ name }) => fold(name).includes(typed))
    .sort((a, b) => b.exact - a.exact);
  $("class-list").replaceChildren(...matches.map(({ name, label }) => new Option(name, label)));
  $("class-list").selectedIndex = 0;
}

function openPicker() {
  $("class-search").value = "";
  listClasses();
  $("picker").showModal();
}

function pickClass() {
  if ($("class-list").value === "") return;
  $("picker").close();
  decide(Number($("class-list").value));
}

// Filters, tabs and keys.

function showTab(name) {
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaCurrent = tab.dataset.tab === name;
    $(tab.dataset.tab).hidden = tab.dataset.tab !== name;
  }
  select(position);
}

function fillClassFilter(id, field) {
  const groups = [...Map.groupBy(suspects, (suspect) => suspect[field])];
  for (const [label, members] of groups.sort(([a], [b]) => a - b)) {
    $(id).add(new Option(`${classes[label]} (${count(members.length)})`, label));
  }
}

function fillConfusions() {
  const groups = [...Map.groupBy(suspects, ({ label, suggested }) => `${label} ${suggested}`).values()];
  for (const members of groups.sort((a, b) => b.length - a.length)) {
    const { label, suggested } = members[0];
    const row = element(
      "tr",
      "",
      element("td", "text", classes[label]),
      element("td", "text", classes[suggested]),
      element("td", "", count(members.length)),
      element("td", "", element("div", "bar", bar("suggested", members.length / groups[0].length))),
      element("td", "", percent(members.length / class_sizes[label])),
    );
    row.tabIndex = 0;
    row.onclick = () => {
      showTab("review");
      filterByClasses(label, suggested);
    };
    row.onkeydown = (event) => event.key === "Enter" && row.click();
    $("confusion-rows").append(row);
  }
}

const onSuspect = (act) => () => shown.length && act(shown[position]);
const DECIDING_KEYS = { a: "accept", r: "reject", c: "change", x: "clear", u: "undo" };
const MOVING_KEYS = { j: 1, arrowdown: 1, k: -1, arrowup: -1, pagedown: 10, pageup: -10, end: Infinity, home: -Infinity };
$("accept").onclick = onSuspect((suspect) => decide(suspect.suggested));
$("reject").onclick = onSuspect((suspect) => decide(suspect.label));
$("change").onclick = onSuspect(openPicker);
$("clear").onclick = onSuspect(() => decide(undefined));
$("undo").onclick = undo;
$("download").onclick = download;
$("list").onscroll = drawList;
window.onresize = () => select(position);
$("search").oninput = applyFilters;
$("class-search").oninput = listClasses;
$("class-list").onclick = (event) => event.target.matches("option") && pickClass();
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => showTab(tab.dataset.tab);
for (const filter of document.querySelectorAll("#filters select")) filter.onchange = applyFilters;

$("picker").onkeydown = (event) => {
  event.stopPropagation();
  if (event.isComposing || event.target.matches("button")) return;
  const list = $("class-list");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) list.selectedIndex = Math.max(0, Math.min(list.selectedIndex + step, list.length - 1));
  else if (event.key === "Enter") pickClass();
  else return;
  event.preventDefault();
};

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if ($("review").hidden || $("picker").open) return;
  const key = event.key.toLowerCase();
  if (event.target === $("search")) {
    if (["enter", "escape", "arrowdown"].includes(key)) event.target.blur();
    return;
  }
  // A filter keeps its arrow keys, but a letter must not change it in place of deciding.
  if (event.target.matches("select") && key.length > 1) return;
  if (key === "/") $("search").select();
  else if (key in MOVING_KEYS) select(position + MOVING_KEYS[key]);
  else if (key in DECIDING_KEYS) event.repeat || $(DECIDING_KEYS[key]).click();
  else return;
  if (event.target.matches("select")) event.target.blur();
  event.preventDefault();
};

window.onstorage = () => {
  loadDecisions();
  select(position);
};

loadDecisions();
fillClassFilter("given-filter", "label");
fillClassFilter("suggested-filter", "suggested");
fillConfusions();
showTab("review");
applyFilters();
