"use strict";
// Text from the run reaches the page only as text nodes, never as markup.
// The filters live in the address's fragment, so a view can be linked to and gone back from.

const PAGE = 40;
const { verdicts, differences } = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const list = document.getElementById("list");
const more = document.getElementById("more");
let chosen = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function link(text, place) {
  const node = element("a", "place", text);
  node.href = "#" + new URLSearchParams({ at: place });
  return node;
}

const placeOf = (difference) => `${difference.file}:${difference.line}`;
const number = (count) => count.toLocaleString("en");

function searchText(difference) {
  const { sql = [], rows = [], notes = [], group, sqlstate } = difference;
  const lines = rows.flatMap(([, left, right]) => [left.join(""), right.join("")]);
  const parts = [sql.map(([, text]) => text).join(""), ...lines, ...notes, group, sqlstate];
  return (difference.searchText ??= parts.join("\n").toLowerCase());
}

function side(title, className, rows, column) {
  const lines = rows.map((row) => {
    const [kind, pieces] = [row[0], row[column]];
    const marked = pieces.map((text, at) => (at % 2 ? text && element("mark", "", text) : text));
    return element("div", pieces.length || kind === "gap" ? kind : "void", ...marked);
  });
  return element("div", className, element("h4", "", title), element("pre", "", element("div", "", ...lines)));
}

function card(difference) {
  const { verdict, sql = [], rows, notes = [], cause } = difference;
  const [severity, meaning] = verdicts[verdict];
  const facts = [meaning, difference.sqlstate && `SQLSTATE ${difference.sqlstate}`, difference.excuse];
  const head = element(
    "h3", "",
    link(placeOf(difference), placeOf(difference)),
    element("span", `tag ${severity}`, verdict),
    difference.gates && element("span", "tag gates", "gates"),
    element("small", "", facts.filter(Boolean).join(" · ")),
    cause && link(`follows ${cause}`, cause),
  );
  const tokens = sql.map(([kind, text]) => (kind ? element("span", kind, text) : text));
  return element(
    "article", "", head,
    sql.length && element("pre", "sql", ...tokens),
    rows && element("div", "diff", side("Expected", "expected", rows, 1), side("Actual", "actual", rows, 2)),
    ...notes.filter((note) => note !== meaning).map((note) => element("p", "muted", note)),
  );
}

function showMore() {
  list.append(...chosen.slice(list.children.length, list.children.length + PAGE).map(card));
  more.hidden = list.children.length >= chosen.length;
}

function tally(items, key) {
  const counts = new Map();
  for (const item of items) counts.set(item[key], (counts.get(item[key]) ?? 0) + 1);
  return counts;
}

function apply() {
  const query = new URLSearchParams(location.hash.slice(1));
  const [file, at, wanted] = [query.get("file"), query.get("at"), query.getAll("verdict")];
  const [gates, roots, text] = [query.has("gates"), query.has("roots"), query.get("text") ?? ""];
  const needle = text.toLowerCase();
  const candidates = differences.filter(
    (each) =>
      (!file || each.file === file) &&
      (!at || placeOf(each) === at || each.cause === at) &&
      (!gates || each.gates) &&
      (!roots || !each.cause) &&
      (!needle || searchText(each).includes(needle)),
  );
  chosen = candidates.filter((each) => !wanted.length || wanted.includes(each.verdict));

  form.elements.file.value = file ?? "";
  if (form.elements.text.value !== text) form.elements.text.value = text;
  form.elements.gates.checked = gates;
  form.elements.roots.checked = roots;
  const counts = tally(candidates, "verdict");
  for (const box of form.querySelectorAll("[name=verdict]")) {
    box.checked = wanted.includes(box.value);
    box.parentNode.lastChild.textContent = number(counts.get(box.value) ?? 0);
    box.parentNode.hidden = !box.checked && !counts.has(box.value);
  }
  const scope = at ? `: ${at} and what follows from it` : "";
  document.getElementById("count").textContent =
    `${number(chosen.length)} of ${number(differences.length)}${scope}`;
  list.replaceChildren();
  showMore();
}

function addControls() {
  for (const [file, count] of tally(differences, "file")) {
    form.elements.file.append(new Option(`${file} (${number(count)})`, file));
  }
  const present = tally(differences, "verdict");
  for (const [verdict, [severity, meaning]] of Object.entries(verdicts)) {
    if (!present.has(verdict)) continue;
    const box = Object.assign(element("input", ""), { type: "checkbox", name: "verdict", value: verdict });
    const chip = element("label", `chip ${severity}`, box, verdict, element("b", ""));
    chip.title = meaning;
    document.getElementById("verdicts").append(chip);
  }
}

function follow() {
  apply();
  if (location.hash) document.getElementById("browser").scrollIntoView();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", "#" + (new URLSearchParams(filled).toString() || "all"));
  follow();
});
addEventListener("hashchange", follow);
more.addEventListener("click", showMore);
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "600px" }).observe(more);
addControls();
follow();
