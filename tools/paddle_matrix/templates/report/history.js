// A strip of runs for each test. Those that changed come first.

const ROWS_AT_A_TIME = 60;
const [FIRST_LETTER, STEPS_OF_A_DOUBLING, SHORTEST] = data.scale;
const RUN_WIDTH = 24;
const PLOT_HEIGHT = 20;
const COLOURS = { failing: "failed", flaky: "flaky", slower: "flaky", fixed: "passed", removed: "skipped" };
let rows = [];

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const secondsAt = (durations, run) => SHORTEST * 2 ** ((durations.charCodeAt(run) - FIRST_LETTER) / STEPS_OF_A_DOUBLING);
const spell = (seconds) => `${Number(seconds.toPrecision(2))} s`;

function nights() {
  const ends = [...new Set([data.runs[0], data.runs.at(-1)])];
  const line = element("small", "", "nights quiet");
  line.append(...ends.map(([name, started]) => element("span", `${name} (${started.slice(0, 10)})`)));
  return line;
}

function strip(letters) {
  const line = element("div", "", "strip");
  // Runs that came out alike are one box, so a year of nights stays light.
  for (const { 0: streak, index } of letters.matchAll(/(.)\1*/g)) {
    const outcome = data.outcomes[streak[0]];
    const box = line.appendChild(element("span", data.symbols[outcome] ?? "", outcome ?? "absent"));
    const [first, last] = [index, index + streak.length - 1].map((run) => data.runs[run].join(", "));
    box.style.flexGrow = streak.length;
    box.title = `${outcome ?? "not run"}: ${first === last ? first : `${first} to ${last}`}`;
  }
  return line;
}

function plot(letters, durations) {
  const ran = [...letters].flatMap((letter, run) => (data.outcomes[letter] ? [[run, secondsAt(durations, run)]] : []));
  const longest = Math.max(...ran.map(([, seconds]) => seconds));
  const points = ran.flatMap(([run, seconds]) => [run, run + 1].map((x) => `${x},${1 + (PLOT_HEIGHT - 2) * (1 - seconds / longest)}`));
  const picture = shape("svg", { viewBox: `0 0 ${letters.length} ${PLOT_HEIGHT}`, preserveAspectRatio: "none", role: "img" });
  picture.append(shape("polyline", { points: points.join(" ") }));
  picture.ariaLabel = `about ${spell(ran.at(-1)[1])} last, ${spell(longest)} at most`;
  return picture;
}

function drawMore() {
  const list = byId("strips");
  const start = list.children.length;
  for (const [cell, test, letters, durations, said, command, states = []] of rows.slice(start, start + ROWS_AT_A_TIME)) {
    const row = list.appendChild(element("article"));
    const [name, runs, picture] = [element("div"), element("div"), plot(letters, durations)];
    name.append(element("code", test), " ", element("span", cell, "quiet"));
    for (const state of states) name.append(" ", element("span", state, `state ${COLOURS[state]}`));
    if (said) name.append(element("p", said));
    if (command) name.append(copyable(command));
    runs.style.maxWidth = `${Math.max(letters.length * RUN_WIDTH, 320)}px`;
    runs.append(nights(), strip(letters), picture, element("small", picture.ariaLabel, "quiet"));
    row.append(name, runs);
  }
  byId("more").hidden = list.children.length >= rows.length;
  byId("count").textContent = `${list.children.length} shown of ${plural(rows.length, "test")}.`;
}

function search() {
  const { words, isError } = parseQuery(byId("search").value);
  rows = data.rows.filter(([cell, test, , , said = "", , states = []]) => {
    const text = withNamesOfSignal(plain(`${cell} ${test} ${said} ${states.join(" ")}`));
    return words.every((word) => text.includes(word)) || isError(said);
  });
  byId("strips").replaceChildren();
  drawMore();
}

for (const [letter, outcome] of Object.entries(data.outcomes)) {
  if (!data.rows.some((row) => row[2].includes(letter))) continue;
  byId("legend").append(element("span", `${data.symbols[outcome]} ${outcome}`, outcome), " ");
}

function readUrl() {
  byId("search").value = inUrl().get("q") ?? "";
  search();
}

byId("search").addEventListener("input", ({ target }) => {
  putInUrl([["q", target.value]]);
  search();
});
byId("more").addEventListener("click", drawMore);
addEventListener("hashchange", readUrl);
readUrl();
