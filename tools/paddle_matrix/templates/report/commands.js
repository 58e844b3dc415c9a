// Commands, written for the reader's shell. They come for a POSIX one; shells.py has the same rules.

const quoted = (word) => `'${word.replaceAll("'", "'\"'\"'")}'`;

function wordsOfCommand(command) {
  const words = command.match(/(?:'[^']*'|"'"|[^\s'])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"(')"/g, "$1$2"));
}

const isBare = (word) => /^[\p{L}\p{N}_.\\/:=+*-]+$/u.test(word) && !/^-[\p{L}\p{N}_].*[.:]/u.test(word);

function inDoubleQuotes(word) {
  const pieces = word.replace(/(\\*)(["%]|$)/g, "$1$1$2").replaceAll('"', '""').split("%");
  return pieces.map((piece) => piece && `"${piece}"`).join("^%") || '""';
}

const inSingleQuotes = (word) => `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;

// The shell's name and the command. On Windows two, where no one form suits both shells.
function formsOf(command) {
  if (!navigator.userAgent.includes("Windows")) return [["", command]];
  const words = wordsOfCommand(command);
  const line = (quote) => words.map((word) => (isBare(word) ? word : quote(word))).join(" ");
  const differs = (word) => !isBare(word) && /["%$`\u201c-\u201e]|\\$|^$/.test(word);
  if (isBare(words[0]) && !words.some(differs)) return [["", line(inDoubleQuotes)]];
  return [["cmd", line(inDoubleQuotes)], ["PowerShell", (isBare(words[0]) ? "" : "& ") + line(inSingleQuotes)]];
}

function copyable(command) {
  const boxes = element("div");
  for (const [shell, form] of formsOf(command)) {
    if (shell) boxes.append(element("p", `In ${shell}:`));
    const box = element("div", "", "command");
    box.append(element("pre", form), element("button", "Copy"));
    boxes.append(box);
  }
  return boxes;
}

for (const box of document.querySelectorAll(".command:not(.code)")) {
  box.replaceWith(copyable(box.querySelector("pre").textContent));
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".command button")) return;
  const text = target.parentNode.querySelector("pre");
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
  } catch {
    // A page from a plain http:// address has no clipboard.
    target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 2000);
});
