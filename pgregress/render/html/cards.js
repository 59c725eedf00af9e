"use strict";
// This script reads the run's data, and draws one statement of it as a card.
// Text from the run reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const { files, verdicts, words, items, groups, trends } = JSON.parse(byId("data").textContent);
const wordKinds = new Map(Object.entries(words));
for (const [name, members] of groups) for (const at of members) items[at].group = name;
for (const item of items) if ("cause" in item) (items[item.cause].followers ??= []).push(item);

const number = (count) => count.toLocaleString("en");
const placeOf = (item) => `${files[item.file].name}:${item.line}`;
const total = (list) => list.reduce((sum, item) => sum + item.count, 0);

// Return how many units these items are, in words. Units of several kinds are called checks.
function counted(list) {
  const nouns = new Set((list.length ? list.map((item) => files[item.file]) : files).map((file) => file.unit));
  const [noun, count] = [nouns.size === 1 ? [...nouns][0] : "check", total(list)];
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

// Return these items, and then all that follow from them at any remove.
function withFollowers(list) {
  const found = new Set(list);
  for (const item of found) for (const follower of item.followers ?? []) found.add(follower);
  return [...found];
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function link(text, query, className = "") {
  const node = element("a", className, text);
  node.href = "#" + new URLSearchParams(query);
  return node;
}

const SQL_TOKEN = /(--.*|\/\*[^]*?\*\/)|('(?:[^']|'')*')|"[^"]*"|(\d[\d.]*)|(\w+)|[^]/g;

function highlighted(sql) {
  const node = element("pre", "sql");
  for (const [text, comment, string, figure, word] of sql.matchAll(SQL_TOKEN)) {
    const kind = comment ? "comment" : string ? "string" : figure ? "number" : wordKinds.get(word?.toLowerCase());
    node.append(kind ? element("span", kind, text) : text);
  }
  node.normalize();
  return node;
}

function line(pieces) {
  const parts = pieces.map((text, at) => (at % 2 ? text && element("mark", "", text) : text));
  return element("div", /^[-+…]{4,}$/.test(pieces.join("")) ? "rule" : "", ...parts);
}

// A block is a run of rows of one kind. The style sheet sets its sides beside or above each other.
function block(kind, rows) {
  if (kind === "gap") return element("div", "gap", ["⋯", ...rows.flatMap((row) => row[1])].join(" "));
  const side = (name, lines) => element("div", name, ...lines.filter((pieces) => pieces.length).map(line));
  return element(
    "div", `block ${kind}`,
    side("expected", rows.map((row) => row[1])),
    side("actual", rows.map((row) => row[2] ?? row[1])),
  );
}

function diff(rows) {
  const runs = [];
  for (const row of rows) {
    const [last, isPair] = [runs.at(-1)?.at(-1), row[1].length && row[2]?.length];
    // A pair of lines after a line with no partner starts a block, so that it stays level.
    const goesOn = last?.[0] === row[0] && !(isPair && !(last[1].length && last[2].length));
    goesOn ? runs.at(-1).push(row) : runs.push([row]);
  }
  const lengths = rows.flatMap(([kind, ...sides]) => (kind === "gap" ? [] : sides.map((each) => each.join("").length)));
  const fits = [36, 54, 72].find((width) => Math.max(...lengths) <= width);
  const legend = element("div", "block legend", element("div", "expected", "Expected"), element("div", "actual", "Actual"));
  return element("div", fits ? `diff fits-${fits}` : "diff", legend, ...runs.map((run) => block(run[0][0], run)));
}

// A search may have found the item by text that the diff leaves out, so all of it is at hand.
function wholeOutputs(item, isOpen) {
  const node = element("details", "", element("summary", "", "Whole output"));
  const fill = () => {
    for (const [title, text] of [["Expected", item.expected], ["Actual", item.actual]]) {
      node.append(element("h3", "", title), element("pre", "output", text?.trimEnd() || "(nothing)"));
    }
  };
  node.open = isOpen;
  isOpen ? fill() : node.addEventListener("toggle", fill, { once: true });
  return node;
}

function relatives(item, shownGroup) {
  const followers = item.followers ? withFollowers([item]).slice(1) : [];
  const cause = "cause" in item && placeOf(items[item.cause]);
  return [
    cause && link(`Follows from ${cause}`, { at: cause }, "cause"),
    followers.length && link(`Holds back ${counted(followers)}`, { at: placeOf(item) }),
    item.group && item.group !== shownGroup && link(`Group: ${item.group}`, { group: item.group }),
  ].filter(Boolean);
}

function card(item, pattern, shownGroup) {
  const [severity, meaning] = verdicts[item.verdict];
  const isOneSided = item.verdict === "new" || (item.name && !item.expected); // A failed case is so too.
  const hasDiff = item.rows && !isOneSided;
  const facts = [item.was ?? (!item.name && meaning), item.sqlstate && `SQLSTATE ${item.sqlstate}`];
  const heading = element(
    "h2", "",
    link(placeOf(item), { at: placeOf(item), ...(item.name && { case: item.name }) }, "place"),
    item.name && element("span", "name", item.name),
    element("span", `tag ${severity}`, item.verdict),
    item.error && element("span", "tag wrong", "error"),
    item.gates && element("span", "tag gates", "fails the run"),
    item.excuse && element("span", "tag absent", item.excuse),
    element("small", "", facts.filter(Boolean).join(" · ")),
  );
  const node = element(
    "article", "", heading,
    item.sql && highlighted(item.sql),
    item.change && element("p", "change", item.change),
    hasDiff && diff(JSON.parse(item.rows)),
    isOneSided && item.actual && element("pre", "output", item.actual.trimEnd()),
    item.notes && element("p", "note", item.notes),
  );
  const links = relatives(item, shownGroup);
  const isHidden = pattern && !pattern.test(node.innerText) && [item.expected, item.actual].some((text) => pattern.test(text ?? ""));
  if (hasDiff) links.push(wholeOutputs(item, Boolean(isHidden)));
  if (links.length) node.append(element("footer", "", ...links));
  return node;
}
