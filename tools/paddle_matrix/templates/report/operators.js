// The census's table. Its squares open the dialog of detail.js.

const HARMS = [
  ["S", "skipped", "skipped"],
  ["✓", "right", "passed"],
  ["≠", "incompatible", "known"],
  ["E", "error", "known"],
  ["C", "crash or hang", "known"],
  ["✗", "wrong numbers", "known"],
];
const OPERATORS_AT_A_TIME = 150;
const operatorTable = byId("operators");
const { routes, partial } = data.operators;
let operatorRows = [];

function drawOperatorHead() {
  const [upper, lower] = [element("tr"), element("tr")];
  upper.appendChild(element("th", "Calls")).rowSpan = 2;
  for (const [cell, writer, loader] of routes) {
    const name = writer ? `${cell} reading ${writer}` : cell;
    if (upper.lastChild.textContent === name) upper.lastChild.colSpan += 1;
    else upper.appendChild(element("th", name)).scope = "colgroup";
    const heading = lower.appendChild(element("th"));
    heading.scope = "col";
    heading.append(element("span", loader));
  }
  operatorTable.tHead.append(upper, lower);
  const legend = HARMS.map(([symbol, words]) => `${symbol} ${words}`);
  byId("operator-legend").textContent = legend.reverse().join(", ");
}

function searchOperators() {
  const { words } = parseQuery(byId("operator-search").value);
  operatorRows = data.operators.rows.filter(([calls, operators]) =>
    words.every((word) => plain(`${calls} ${operators}`).includes(word)),
  );
  operatorTable.tBodies[0].replaceChildren();
  drawMoreOperators();
  operatorTable.querySelector("td")?.setAttribute("tabindex", "0");
}

function readOperatorUrl() {
  const search = byId("operator-search");
  search.value = inUrl().get("operator") ?? "";
  searchOperators();
  if (search.value && byId("filtered").hidden) search.scrollIntoView();
}

function showOperator(down, across) {
  const [calls, , squares] = operatorRows[down];
  const [cellId, , loader] = routes[across];
  if (!squares[across]) return;
  const cell = data.cells.find(({ id }) => id === cellId);
  visit(() => showLoads(cell, squares[across].slice(2), `${calls} through ${loader} in `));
}

function drawMoreOperators() {
  const body = operatorTable.tBodies[0];
  const start = body.rows.length;
  for (const [calls, operators, squares] of operatorRows.slice(start, start + OPERATORS_AT_A_TIME)) {
    const line = element("tr");
    Object.assign(line.appendChild(element("th", calls)), { scope: "row", title: operators });
    for (const square of squares) {
      const place = line.appendChild(element("td"));
      if (!square) continue;
      const [harm, isRed] = square;
      const [symbol, words, className] = HARMS[harm];
      Object.assign(place, { textContent: symbol, className: isRed ? "failed" : className });
      place.title = place.ariaLabel = isRed ? `${words}, not a known issue` : words;
    }
    body.append(line);
  }
  byId("more-operators").hidden = body.rows.length >= operatorRows.length;
  byId("operator-count").textContent = `${body.rows.length} shown of ${operatorRows.length}.`;
}

byId("operator-search").addEventListener("input", ({ target }) => {
  putInUrl([...[...inUrl()].filter(([name]) => name !== "operator"), ["operator", target.value]]);
  searchOperators();
});
byId("more-operators").addEventListener("click", drawMoreOperators);
addEventListener("hashchange", readOperatorUrl);
makeNavigable(operatorTable, showOperator, drawMoreOperators);
byId("operator-scope").hidden = !partial.length;
byId("operator-scope").textContent = `This is only a slice of the census in ${partial.join(", ")}. A tick there means that the cases which ran are right, and others of that operator may be wrong.`;
drawOperatorHead();
readOperatorUrl();
