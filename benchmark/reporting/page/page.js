"use strict";

// Without this script the page still shows everything, unsorted and one panel below another.

function button(label, onClick) {
  const element = document.createElement("button");
  element.type = "button";
  element.textContent = label;
  element.addEventListener("click", onClick);
  return element;
}

const collator = new Intl.Collator("en", { numeric: true });

// Numbers start with the highest and text with A. Empty cells stay last either way.
function sortBy(table, heading) {
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText;
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const compare = isText ? collator.compare : (a, b) => parseFloat(a) - parseFloat(b);
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [text(first), text(second)];
    return a && b ? (ascending ? 1 : -1) * compare(a, b) : !a - !b;
  });
  table.tBodies[0].append(...rows);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.rows[0].cells) {
    heading.replaceChildren(button(heading.textContent, () => sortBy(table, heading)));
  }
}

for (const tabs of document.querySelectorAll(".tabs")) {
  const panels = [...tabs.children];
  const buttons = panels.map((panel) => button(panel.dataset.tab, () => show(panel)));
  const show = (chosen) =>
    panels.forEach((panel, number) => {
      panel.hidden = panel !== chosen;
      buttons[number].setAttribute("aria-pressed", panel === chosen);
    });
  if (panels.length > 1) {
    const bar = document.createElement("div");
    bar.className = "bar";
    bar.append(...buttons);
    tabs.prepend(bar);
    show(panels[0]);
  }
}
