// The mouse and the keyboard in a table of squares. One square at a time takes the Tab key.

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// `show` gets the row and the column of a square. `drawMore` adds rows at the end.
function makeNavigable(table, show, drawMore) {
  function focus(square) {
    table.querySelector("td[tabindex]")?.removeAttribute("tabindex");
    square.tabIndex = 0;
    square.focus();
  }
  function openSquare(square) {
    focus(square);
    show(square.parentNode.sectionRowIndex, square.cellIndex - 1);
  }
  table.addEventListener("click", ({ target }) => target.matches("td") && openSquare(target));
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
    if (next?.tagName === "TD") focus(next);
  });
}
