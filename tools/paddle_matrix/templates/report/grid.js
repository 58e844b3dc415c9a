"use strict";
// Text from results enters the page through textContent alone, so it can never become markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const filters = byId("filters");
const table = byId("tests");
const failing = new Set(data.failing);
const changed = new Set(data.changed);
const SQUARES_AT_A_TIME = 8000;

let cells = [];
let rows = [];

function element(tag, text = "", className = "") {
  const node = document.createElement(tag);
  node.textContent = text;
  if (className) node.className = className;
  return node;
}

const outcomeOf = (cell, row) => data.outcomes[cell.results[row]];
const textsOf = (cell, row) => (cell.details[row] ?? [0, 0, 0, 0]).map((at) => data.texts[at]);

function buildFilters() {
  const present = new Set(data.cells.flatMap((cell) => [...new Set(cell.results)]));
  for (const [letter, outcome] of Object.entries(data.outcomes)) {
    if (!present.has(letter)) continue;
    filters.elements.outcome.add(new Option(outcome, outcome));
    byId("legend").append(element("span", `${data.symbols[outcome]} ${outcome}`, outcome), " ");
  }
  for (const axis of new Set(data.cells.flatMap((cell) => Object.keys(cell.axes)))) {
    const select = element("select");
    select.name = `axis.${axis}`;
    select.add(new Option("any", ""));
    for (const value of new Set(data.cells.map((cell) => cell.axes[axis]).filter(Boolean))) {
      select.add(new Option(value, value));
    }
    const label = element("label", `${axis} `);
    label.append(select);
    filters.append(label);
  }
}

function readUrl() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const field of filters.elements) field.value = chosen.get(field.name) ?? "";
  draw();
}

function writeUrl() {
  const chosen = [...new FormData(filters)].filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
  draw();
}

function hasText(row, words) {
  const has = (text) => text.toLowerCase().includes(words);
  return has(data.tests[row]) || cells.some((cell) => cell.details[row] && has(textsOf(cell, row)[0]));
}

// Changes from the baseline come first, then failures that differ between cells, failures
// everywhere, other differences, and last what is the same in every cell.
function chooseRows() {
  const words = filters.elements.q.value.trim().toLowerCase();
  const wanted = filters.elements.outcome.value;
  const ranked = [];
  data.tests.forEach((_, row) => {
    const seen = new Set();
    for (const cell of cells) seen.add(outcomeOf(cell, row));
    const outcomes = [...seen].filter(Boolean);
    const fails = outcomes.some((outcome) => failing.has(outcome));
    const differs = seen.size > 1;
    const matches = { "": true, different: differs, failing: fails }[wanted] ?? seen.has(wanted);
    if (!outcomes.length || !matches || (words && !hasText(row, words))) return;
    ranked.push([8 * changed.has(row) + 4 * fails + 2 * (outcomes.length > 1) + differs, row]);
  });
  return ranked.sort((a, b) => b[0] - a[0] || a[1] - b[1]).map(([, row]) => row);
}

function draw() {
  const axes = [...new FormData(filters)].filter(([name, value]) => name.startsWith("axis.") && value);
  cells = data.cells.filter(
    (cell) => /[^.]/.test(cell.results) && axes.every(([name, value]) => cell.axes[name.slice(5)] === value),
  );
  rows = chooseRows();
  const head = element("tr");
  for (const name of ["Test", ...cells.map((cell) => cell.id)]) {
    const heading = head.appendChild(element("th"));
    heading.scope = "col";
    heading.append(element("span", name));
  }
  table.tHead.replaceChildren(head);
  table.tBodies[0].replaceChildren();
  drawMore();
  table.querySelector("td")?.setAttribute("tabindex", "0");
}

function drawMore() {
  const body = table.tBodies[0];
  const start = body.rows.length;
  for (const row of rows.slice(start, start + Math.ceil(SQUARES_AT_A_TIME / (cells.length + 10)))) {
    const line = element("tr");
    line.appendChild(element("th", data.tests[row])).scope = "row";
    for (const cell of cells) {
      const outcome = outcomeOf(cell, row);
      const square = line.appendChild(element("td", data.symbols[outcome] ?? "", outcome));
      square.title = square.ariaLabel = outcome ?? "not run";
    }
    body.append(line);
  }
  byId("more").hidden = body.rows.length >= rows.length;
  const shown = `${body.rows.length} shown of ${rows.length} matching tests`;
  byId("count").textContent = `${shown}, in ${cells.length} cells.`;
}

const asLines = (object) =>
  Object.entries(object ?? {})
    .map(([name, value]) => `${name}: ${typeof value === "object" ? JSON.stringify(value) : value}`)
    .join("\n");

function commandFor(cell, record, test) {
  if (!record) return cell.command;
  if (!test.includes("::") || !record.oneTest) return record.repeat.replace(/ --$/, "") || record.command;
  return `${record.repeat} --only-test '${test.replaceAll("'", "'\"'\"'")}'`;
}

function showDetail(cell, row) {
  const test = data.tests[row];
  const body = byId("detail-body");
  const section = (title, text) => text && body.append(element("h3", title), element("pre", text));
  const folded = (title, text) => {
    if (text) body.appendChild(element("details")).append(element("summary", title), element("pre", text));
  };
  const record = cell.records[data.kinds[row]] ?? Object.values(cell.records)[0];
  const state = test ? (outcomeOf(cell, row) ?? "not run") : cell.status;
  byId("detail-title").textContent = `${test ? `${test} in ` : ""}${cell.id}: ${state}`;
  body.replaceChildren();
  const [message, trace, log, issueId] = test ? textsOf(cell, row) : [cell.reason];
  section("Message", message);
  section("Largest error", data.errors[cell.errors[row]]);
  if (Object.hasOwn(data.issues, issueId)) section("Known issue", asLines(data.issues[issueId]));
  section("Repeat it", test ? commandFor(cell, record, test) : cell.command);
  section("Trace", trace);
  section("Log", log);
  section("Proof of what ran, from inside the test process", asLines(record?.observed));
  section("Wheel", asLines(record?.wheel));
  section("Filtered by", record?.filters.join("\n"));
  section("Packages under test", asLines(record?.under_test));
  folded("Deselected", record?.deselected.join("\n"));
  folded("Variables", asLines(record?.variables));
  folded("Packages", asLines(record?.packages));
  folded("Files", cell.files.join("\n"));
  byId("detail").showModal();
}

function focusSquare(square) {
  table.querySelector("td[tabindex]")?.removeAttribute("tabindex");
  square.tabIndex = 0;
  square.focus();
}

function openSquare(square) {
  focusSquare(square);
  showDetail(cells[square.cellIndex - 1], rows[square.parentNode.sectionRowIndex]);
}

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

table.addEventListener("keydown", (event) => {
  const square = event.target;
  const opens = event.key === "Enter" || event.key === " ";
  if (!opens && !STEPS[event.key]) return;
  event.preventDefault();
  if (opens) return openSquare(square);
  const [down, right] = STEPS[event.key];
  const line = square.parentNode.sectionRowIndex + down;
  if (line === table.tBodies[0].rows.length) drawMore();
  const next = table.tBodies[0].rows[line]?.cells[square.cellIndex + right];
  if (next?.tagName === "TD") focusSquare(next);
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-cell]");
  if (button) {
    const cell = data.cells.find(({ id }) => id === button.dataset.cell);
    showDetail(cell, data.tests.indexOf(button.dataset.test));
  } else if (target.matches("#tests td")) {
    openSquare(target);
  }
});

byId("more").addEventListener("click", drawMore);
filters.addEventListener("input", writeUrl);
filters.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", readUrl);
buildFilters();
readUrl();
