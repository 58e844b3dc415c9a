// The dialog: one result, one cell, one release, or the loads behind one score.

const KINDS_OF_FAULT = ["Wrong, with no warning", "Crashes and hangs", "Errors"];
const dialog = byId("detail");
const body = byId("detail-body");

const outcomeOf = (cell, row) => data.outcomes[cell.results[row]];
const textsOf = (cell, row) => (cell.details[row] ?? [0, 0, 0, 0]).map((at) => data.texts[at]);
const issueOf = (id) => (Object.hasOwn(data.issues, id) ? data.issues[id] : undefined);

const asLines = (object) =>
  Object.entries(object ?? {})
    .map(([name, value]) => `${name}: ${typeof value === "object" ? JSON.stringify(value) : value}`)
    .join("\n");

// How to draw each view that led to the present one, for the way back.
let trail = [];

function visit(draw) {
  trail = dialog.open ? [...trail, draw] : [draw];
  draw();
}

byId("back").addEventListener("click", () => {
  trail.pop();
  trail.at(-1)();
});

function open(title) {
  byId("detail-title").textContent = title;
  byId("back").hidden = trail.length < 2;
  body.replaceChildren();
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  byId("close").focus();
}

function section(title, text, draw = (each) => element("pre", each)) {
  if (text) body.append(element("h3", title), draw(text));
}

function folded(title, text) {
  if (text) body.appendChild(element("details")).append(element("summary", title), element("pre", text));
}

function resultLink(text, cell, row) {
  const button = element("button", text, "link");
  Object.assign(button.dataset, { cell: cell.id, test: data.tests[row] });
  return button;
}

function describeIssue(issue, tag = "div") {
  const box = element(tag, "", "issue");
  const about = element("p", issue.id + (issue.owner ? `, of ${issue.owner}` : ""), "quiet");
  if (/^https?:\/\//.test(issue.upstream)) {
    about.append(" · ", Object.assign(element("a", issue.upstream), { href: issue.upstream, rel: "noreferrer" }));
  }
  box.append(prose(issue.summary), prose(`Workaround: ${issue.workaround}`), about);
  return box;
}

function listFaults(cells) {
  const faults = new Map();
  for (const cell of cells) {
    for (const [id, kind, count, row] of cell.faults) {
      const known = faults.get(id) ?? { kind, count: 0, cell, row, cells: [] };
      if (kind < known.kind) Object.assign(known, { kind, cell, row });
      known.count += count;
      known.cells.push(cell.id);
      faults.set(id, known);
    }
  }
  KINDS_OF_FAULT.forEach((title, kind) => {
    const list = element("ul", "", "faults");
    for (const [id, fault] of faults) {
      if (fault.kind !== kind) continue;
      const item = list.appendChild(describeIssue(issueOf(id), "li"));
      const where = cells.length > 1 ? ` in ${fault.cells.join(", ")}` : "";
      item.lastChild.append(" · ", resultLink(plural(fault.count, "result") + where, fault.cell, fault.row));
    }
    if (list.children.length) body.append(element("h3", `${title}: ${plural(list.children.length, "known fault")}`), list);
  });
  return faults.size;
}

// The causes as `check` tells them, with the known issues that it cites.
function listAdvice(cells) {
  for (const [title, lines, ids] of data.advice) {
    if (cells.some(({ id }) => ids.includes(id))) body.append(prose(title, "h3"), ...lines.map((line) => prose(line)));
  }
}

function tellScope(cells) {
  const scopes = cells.map((cell) => cell.scope).filter(Boolean);
  if (scopes.length) body.append(prose(`${scopes.join(" ")} Only the faults that these meet are shown.`));
}

function showRelease(release) {
  const cells = data.cells.filter((cell) => cell.axes.paddle === release);
  open(`What does not work on ${release}`);
  const red = cells.filter(({ status }) => ["failed", "broken", "missing"].includes(status));
  for (const cell of red) body.append(prose(`${cell.id} is ${cell.status}: ${cell.reason}`));
  listAdvice(cells);
  tellScope(cells);
  if (!listFaults(cells) && !red.length) body.append(element("p", "No known fault showed in these tests."));
}

function showProof(cell, record) {
  section("Proof of what ran, from inside the test process", asLines(record?.observed));
  section("Wheel", asLines(record?.wheel));
  section("Filtered by", record?.filters.join("\n"));
  section("Packages under test", asLines(record?.under_test));
  folded("Deselected", record?.deselected.join("\n"));
  folded("Variables", asLines(record?.variables));
  folded("Packages", asLines(record?.packages));
  folded("Files", cell.files.join("\n"));
}

function showCell(cell) {
  open(`${cell.id}: ${cell.status}`);
  section("Message", cell.reason, prose);
  listAdvice([cell]);
  tellScope([cell]);
  listFaults([cell]);
  section("Repeat it", cell.command, copyable);
  showProof(cell, Object.values(cell.records)[0]);
}

// Nothing, where this cell's command would not find the test.
function commandFor(cell, record, row) {
  const test = data.tests[row];
  if (cell.repeats.length) return new Map(cell.repeats).get(test);
  if (!record) return "";
  if (!test.includes("::") || !record.oneTest) {
    return outcomeOf(cell, row) ? record.repeat.replace(/ --$/, "") || record.command : "";
  }
  const exists = outcomeOf(cell, row) || record.kind === "exchange" || record.deselected.includes(test) || record.deselected.includes(test.split("::")[0]);
  return exists ? `${record.repeat} --only-test ${quoted(test)}` : "";
}

function showResult(cell, row) {
  const test = data.tests[row];
  const record = cell.records[data.kinds[row] ?? data.usualKind];
  const [message, trace, log, issueId] = textsOf(cell, row);
  const command = commandFor(cell, record, row);
  open(`${test} in ${cell.id}: ${outcomeOf(cell, row) ?? "not run"}`);
  section("Known issue", issueOf(issueId), describeIssue);
  section("Message", message, prose);
  section("Largest error", data.errors[cell.errors[row]]);
  section("Repeat it", command, copyable);
  if (!command && !outcomeOf(cell, row)) body.append(element("p", "It was no part of this cell's run."));
  section("Explain it", record?.exports.includes(test) && `${record.explain} --test ${quoted(test)}`, copyable);
  section("Trace", trace);
  section("Log", log);
  showProof(cell, record);
}

function showLoads(cell, rows, subject = "") {
  if (rows.length === 1) return showResult(cell, rows[0]);
  const causes = new Map();
  for (const row of rows) {
    const [message, , , issueId] = textsOf(cell, row);
    const key = issueOf(issueId) ?? message;
    causes.set(key, [...(causes.get(key) ?? []), row]);
  }
  const right = rows.filter((row) => outcomeOf(cell, row) === "passed").length;
  open(`${subject}${cell.id}: ${right} of ${plural(rows.length, "load")} passed`);
  for (const [cause, own] of [...causes].sort(([a], [b]) => !a - !b)) {
    const list = element("ul");
    for (const row of own) {
      list.appendChild(element("li")).append(element("b", outcomeOf(cell, row)), " ", resultLink(data.tests[row], cell, row));
      if (cause.id) list.lastChild.append(element("div", textsOf(cell, row)[0], "quiet"));
    }
    body.append(cause.id ? describeIssue(cause) : prose(cause || "These gave the right numbers."), list);
  }
}

document.addEventListener("click", ({ target }) => {
  const asked = target.closest("button[data-cell], button[data-release]")?.dataset;
  if (!asked) return;
  if (asked.release) return visit(() => showRelease(asked.release));
  const cell = data.cells.find(({ id }) => id === asked.cell);
  const row = data.tests.indexOf(asked.test);
  if (asked.rows) visit(() => showLoads(cell, JSON.parse(asked.rows)));
  else visit(() => (row >= 0 ? showResult(cell, row) : showCell(cell)));
});
