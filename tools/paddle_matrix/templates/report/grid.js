// The table of tests, and its filters.

const filters = byId("filters");
const table = byId("tests");
const failing = new Set(data.failing);
const changed = new Set(data.changed);
const SQUARES_AT_A_TIME = 8000;

let cells = [];
let rows = [];
let unknownNames = [];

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

// A value that no result has is kept, so that the page shows nothing for it and says why.
function readUrl() {
  const chosen = inUrl();
  for (const field of filters.elements) {
    const value = chosen.get(field.name) ?? "";
    if (field.options && ![...field.options].some((option) => option.value === value)) {
      field.add(new Option(`${value} (not in these results)`, value));
    }
    field.value = value;
  }
  unknownNames = [...chosen.keys()].filter((name) => name !== "operator" && !filters.elements.namedItem(name));
  draw();
  if (!byId("filtered").hidden) byId("all-tests").scrollIntoView();
}

function writeUrl() {
  putInUrl([...new FormData(filters), ["operator", inUrl().get("operator")]]);
  unknownNames = [];
  draw();
}

function tellFilters() {
  const shown = (field) => (field.options ? field.selectedOptions[0].text : `"${field.value}"`);
  const named = (field) => `${field.name === "q" ? "text" : field.name.replace("axis.", "")} ${shown(field)}`;
  const chosen = [...filters.elements].filter((field) => field.value).map(named);
  const sentences = [
    chosen.length ? `Filtered by ${chosen.join(", ")}.` : "",
    unknownNames.length ? `This page has no filter ${unknownNames.join(" or ")}.` : "",
  ];
  byId("filtered").hidden = !sentences.some(Boolean);
  byId("filtered").firstChild.textContent = sentences.join(" ");
}

// A result's message and known issue. Many results share one.
const searchTexts = new Map();
function searchText(cell, row) {
  const [message, , , issueId] = cell.details[row] ?? [0, 0, 0, 0];
  const key = `${message} ${issueId}`;
  if (!searchTexts.has(key)) {
    const text = [data.texts[message], ...Object.values(issueOf(data.texts[issueId]) ?? {})].join(" ");
    searchTexts.set(key, withNamesOfSignal(plain(text)));
  }
  return searchTexts.get(key);
}

// Changes from the baseline come first, then failures that differ between cells, failures
// everywhere, other differences, and last what is the same in every cell.
function chooseRows() {
  const { words, isError } = parseQuery(filters.elements.q.value);
  const fitting = new Map();
  function isThatError(cell, row) {
    const message = cell.details[row]?.[0] ?? 0;
    if (!fitting.has(message)) fitting.set(message, isError(data.texts[message]));
    return fitting.get(message);
  }
  const wanted = filters.elements.outcome.value;
  const isWanted = (outcome) => outcome && ({ "": true, different: true, failing: failing.has(outcome) }[wanted] ?? outcome === wanted);
  const ranked = [];
  data.tests.forEach((test, row) => {
    const outcomes = new Set();
    for (const cell of cells) outcomes.add(outcomeOf(cell, row));
    outcomes.delete(undefined);
    const differs = outcomes.size > 1;
    const rest = words.filter((word) => !plain(test).includes(word));
    const hasWords = (cell) => rest.every((word) => plain(cell.id).includes(word) || searchText(cell, row).includes(word));
    const matches = (cell) => isWanted(outcomeOf(cell, row)) && (hasWords(cell) || isThatError(cell, row));
    if ((wanted === "different" && !differs) || !cells.some(matches)) return;
    const fails = [...outcomes].some((outcome) => failing.has(outcome));
    ranked.push([4 * changed.has(row) + 2 * fails + differs, row]);
  });
  return ranked.sort((a, b) => b[0] - a[0] || a[1] - b[1]).map(([, row]) => row);
}

function draw() {
  const axes = [...new FormData(filters)].filter(([name, value]) => name.startsWith("axis.") && value);
  cells = data.cells.filter(
    (cell) => /[^.]/.test(cell.results) && axes.every(([name, value]) => cell.axes[name.slice(5)] === value),
  );
  rows = chooseRows();
  tellFilters();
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
  const shown = `${body.rows.length} shown of ${plural(rows.length, "matching test")}`;
  byId("count").textContent = `${shown}, in ${plural(cells.length, "cell")}.`;
}

makeNavigable(table, (down, across) => visit(() => showResult(cells[across], rows[down])), drawMore);

function toSearch() {
  byId("all-tests").scrollIntoView();
  filters.elements.q.focus({ preventScroll: true });
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open || event.target.matches("input")) return;
  event.preventDefault();
  toSearch();
});

byId("to-search").addEventListener("click", toSearch);
byId("clear").addEventListener("click", () => {
  filters.reset();
  writeUrl();
  toSearch();
});
byId("more").addEventListener("click", drawMore);
filters.addEventListener("input", writeUrl);
filters.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", readUrl);
buildFilters();
readUrl();
