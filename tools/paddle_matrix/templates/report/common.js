"use strict";
// Text from results enters a page through textContent alone, so it can never become markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// What is searched for stays in the URL, so that it can be sent on.
const inUrl = () => new URLSearchParams(location.hash.slice(1));
const putInUrl = (pairs) => history.replaceState(null, "", `#${new URLSearchParams(pairs.filter(([, value]) => value))}`);

function element(tag, text = "", className = "") {
  const node = document.createElement(tag);
  node.textContent = text;
  if (className) node.className = className;
  return node;
}

// Backticks mark code.
function prose(text, tag = "p") {
  const node = element(tag);
  text.split(/`+([^`]+)`+/).forEach((part, at) => node.append(at % 2 ? element("code", part) : part));
  return node;
}
