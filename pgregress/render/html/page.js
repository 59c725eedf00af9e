// This script chooses what the page shows. All choices live in the address's fragment, so a view
// can be linked to, and each step is an entry of the browser's history.

const PAGE = 30;
const KEPT_VISITS = 30;
const [form, list, search, more] = ["filters", "list", "search", "more"].map(byId);
const visits = new Map(); // For each entry of the history, this has the place where it was left.
let visit, chosen = [], drawCard, isTyping = false;

const currentQuery = () => new URLSearchParams(location.hash.slice(1));
const VIEWS = { "": "overview", "#overview": "overview", "#files": "files" };

function itemsAt(place) {
  const [, name, line] = /^(.*):(\d+)$/s.exec(place) ?? [];
  const found = items.filter((item) => item.line <= +line && +line <= item.end && files[item.file].name === name);
  return found.some((item) => item.line === +line) ? found.filter((item) => item.line === +line) : found;
}

// Return the title and the items of the part of the run that the address names. Filters narrow it.
function scopeOf(query) {
  const [place, group, trend] = ["at", "group", "trend"].map((key) => query.get(key));
  if (place !== null) {
    const found = itemsAt(place).filter((item) => !query.has("case") || item.name === query.get("case"));
    const all = withFollowers(found);
    return [all.length > found.length ? `${place} and what follows from it` : place, all];
  }
  if (group !== null) return [group, (groups.find(([name]) => name === group)?.[1] ?? []).map((at) => items[at])];
  if (trend === null) return [query.get("file") ?? "All differences", items];
  const [title, changes] = Object.hasOwn(trends, trend) ? trends[trend] : [trend, []];
  return [title, changes.map((change) => ({ ...items[change.item], ...change }))];
}

// Any run of white space matches any other, as a table's padding is not what one searches for.
function patternOf(text) {
  const escaped = text.trim().replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  return escaped ? new RegExp(escaped.replace(/\s+/g, "\\s+"), "i") : null;
}

function searched(candidates, text) {
  const pattern = patternOf(text);
  if (!pattern) return candidates;
  const [, name, line] = /^(.*):(\d+)$/.exec(text.trim()) ?? [];
  const isNamed = files.map((file) => pattern.test(file.label) || text.trim().endsWith(`${file.name}.sql`));
  const isPlace = files.some((file) => file.name === name);
  const fields = ["sql", "actual", "expected", "name", "group", "notes", "sqlstate"];
  return candidates.filter((item) =>
    isPlace
      ? files[item.file].name === name && item.line <= +line && +line <= item.end
      : isNamed[item.file] || fields.some((field) => item[field] && pattern.test(item[field])) ||
        // Of a very long output, the report has only the start, and the lines that differ.
        (item.actual?.length > 30000 && pattern.test(item.rows ?? "")),
  );
}

function explainEmptiness(query, text) {
  const name = (query.get("at") ?? text.trim()).replace(/:\d+$/, "") || query.get("file");
  const file = files.find((each) => each.name === name);
  const elsewhere = searched(items, text);
  const wanted = text.trim() ? `“${text.trim()}”` : "these filters";
  byId("empty").replaceChildren(
    element("h2", "", "No difference to show"),
    element("p", "", file ? `${file.label}: ${file.result}.` : items.length ? `Nothing here matches ${wanted}.` : "Nothing differed in this run."),
    element("p", "muted", "This page has what differed, and the output of new tests. `pgregress show TEST:LINE` shows any statement."),
    element("p", "", elsewhere.length && link(`Show ${counted(elsewhere)} without the other filters`, text.trim() ? { text } : { all: "" })),
  );
}

function showFile(name) {
  const rows = [...byId("files-view").querySelectorAll("tbody tr")].filter((row) => row.dataset.name === name);
  byId("about").replaceChildren(...rows.map((row) => element("div", "", ...row.querySelector(".what").cloneNode(true).childNodes)));
  byId("about").hidden = !rows.length;
}

function showStatements(query) {
  const [title, scope] = scopeOf(query);
  const [file, wanted, text] = [query.get("file"), query.getAll("verdict"), query.get("text") ?? ""];
  const [gates, roots] = [query.has("gates"), query.has("roots")];
  const candidates = searched(scope, text).filter(
    (item) => (!file || files[item.file].name === file) && (!gates || item.gates) && !(roots && "cause" in item),
  );
  chosen = candidates.filter((item) => !wanted.length || wanted.includes(item.verdict));
  drawCard = (item) => card(item, patternOf(text), query.get("group"));

  form.elements.file.value = file ?? "";
  [form.elements.gates.checked, form.elements.roots.checked] = [gates, roots];
  const counts = new Map();
  for (const item of candidates) counts.set(item.verdict, (counts.get(item.verdict) ?? 0) + item.count);
  for (const box of form.querySelectorAll("[name=verdict]")) {
    box.checked = wanted.includes(box.value);
    box.parentNode.lastChild.textContent = number(counts.get(box.value) ?? 0);
    box.parentNode.hidden = !box.checked && !counts.has(box.value);
  }
  byId("scope").textContent = title;
  const isFile = file && scope === items;
  const whole = isFile ? items.filter((item) => files[item.file].name === file) : scope;
  byId("count").textContent = (chosen.length < whole.length ? `${number(total(chosen))} of ` : "") + counted(whole);
  const fresh = counts.get("new");
  if (fresh && fresh < total(chosen) && !wanted.length) byId("count").append(`, ${number(fresh)} of them in new tests`);
  byId("reset").hidden = scope === items && chosen.length === items.length;
  byId("empty").hidden = chosen.length > 0;
  if (!chosen.length) explainEmptiness(query, text);
  showFile(file);
}

function showMore() {
  list.append(...chosen.slice(list.children.length, list.children.length + PAGE).map(drawCard));
  more.hidden = list.children.length >= chosen.length;
}

// Draw what the address names. A visit that was left before comes back as it was.
function draw(movesFocus) {
  if (!history.state) history.replaceState(Math.random(), "");
  const [query, view] = [currentQuery(), VIEWS[location.hash] ?? "statements"];
  const left = visits.get((visit = history.state));
  for (const node of document.querySelectorAll(".view")) node.hidden = node.id !== `${view}-view`;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  if (search.value !== (query.get("text") ?? "")) search.value = query.get("text") ?? "";
  if (view === "statements") {
    showStatements(query);
    list.replaceChildren(...(left?.cards ?? []));
    left ? (more.hidden = list.children.length >= chosen.length) : showMore();
  }
  const focus = left?.focus.isConnected && left.focus !== document.body ? left.focus : byId(`${view}-view`).querySelector("h1");
  if (movesFocus) focus.focus({ preventScroll: true });
  scrollTo(0, left?.top ?? 0);
}

function leave() {
  visits.delete(visit);
  visits.set(visit, { top: scrollY, cards: [...list.children], focus: document.activeElement });
  if (visits.size > KEPT_VISITS) visits.delete(visits.keys().next().value);
}

function go(hash, { movesFocus = false, replaces = hash === location.hash } = {}) {
  leave();
  history[replaces ? "replaceState" : "pushState"](Math.random(), "", hash);
  draw(movesFocus);
}

// The filters change, and the group, statement or trend that is in view stays.
function filter(replaces) {
  const scope = [...currentQuery()].filter(([key]) => ["at", "case", "group", "trend"].includes(key));
  const filters = VIEWS[location.hash] ? [] : [...new FormData(form)];
  const pairs = [...scope, ...filters, ["text", search.value]].filter(([, value]) => value);
  go(`#${new URLSearchParams(pairs).toString() || "all"}`, { replaces });
}

function addControls() {
  for (const name of new Set(files.map((file) => file.name))) form.elements.file.append(new Option(name, name));
  for (const [verdict, [severity, meaning]] of Object.entries(verdicts)) {
    const box = Object.assign(element("input", ""), { type: "checkbox", name: "verdict", value: verdict });
    const chip = element("label", `chip ${severity}`, box, verdict, element("b", ""));
    chip.title = meaning;
    byId("verdicts").append(chip);
  }
  byId("failed-cards")?.append(...items.filter((item) => item.gates).map((item) => card(item)));
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  isTyping = false;
  filter(false);
});
search.addEventListener("input", () => {
  filter(isTyping); // A whole search is one step back.
  isTyping = true;
});
addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='#']");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  target.focus({ preventScroll: true });
  isTyping = false;
  go(target.getAttribute("href"), { movesFocus: true });
});
addEventListener("popstate", () => {
  isTyping = false;
  leave();
  draw(true);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
  search.select();
});
more.addEventListener("click", showMore);
byId("all-groups")?.addEventListener("click", ({ target }) => {
  const rows = byId("groups").querySelectorAll("tr[hidden]");
  for (const row of rows) row.hidden = false;
  rows[0].querySelector("a").focus();
  target.remove();
});
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore(), { rootMargin: "800px" }).observe(more);
history.scrollRestoration = "manual";
addControls();
draw(false);
