// Sorting, downloads, a row's command, and tables that are wider than the page.

const collator = new Intl.Collator("en", { numeric: true });

// Numbers start with the highest and text with A. Empty cells stay last either way.
function sortBy(table, heading) {
  const isText = heading.classList.contains("text");
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const number = (cell) => parseFloat(cell.replace(/^[[(]/, ""));
  const compare = (a, b) => (!isText && number(a) - number(b)) || collator.compare(a, b);
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [text(first), text(second)];
    return a && b ? (ascending ? 1 : -1) * compare(a, b) : !a - !b;
  });
  table.tBodies[0].append(...rows);
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
}

// A table that does not fit wraps each row, and its headings likewise, so nothing is cut off.
function fit(frame, table) {
  table.classList.remove("wrapped");
  if (table.offsetWidth <= frame.clientWidth) return;
  const longestWord = (node) => Math.max(...(node?.textContent ?? "").split(" ").map((w) => w.length));
  const widths = all("th:not(.text, .action)", table).map((heading) => {
    const cells = [...table.tBodies[0].rows].map((row) => row.cells[heading.cellIndex]);
    const letters = cells.map((cell) =>
      Math.max(longestWord(cell.firstChild), 0.75 * longestWord(cell.querySelector("small"))),
    );
    return 8 * Math.max(longestWord(heading), ...letters) + 10; // pixels, in a wide font
  });
  // The fewest lines, of even length, on which the numbers fit.
  let tracks = [1];
  for (let lines = widths.length; lines > 0; lines--) {
    const length = Math.ceil(widths.length / lines);
    const next = Array.from({ length }, (_, n) => Math.max(...widths.filter((_, m) => m % length === n)));
    if (next.reduce((sum, width) => sum + width) <= frame.clientWidth) tracks = next;
  }
  table.style.setProperty("--tracks", tracks.map((width) => `minmax(0, ${width}fr)`).join(" "));
  table.classList.add("wrapped");
}

const commandDialog = document.querySelector("#command");
const commandText = commandDialog.querySelector("pre");
const copy = button("Copy", async () => {
  getSelection().selectAllChildren(commandText);
  await navigator.clipboard.writeText(commandText.textContent);
  copy.textContent = "Copied";
});
commandDialog.querySelector("form").prepend(copy);

function showCommand(opener) {
  const names = all(".text", opener.closest("tr")).map((cell) => cell.textContent);
  commandDialog.querySelector("h3").textContent = names.filter(Boolean).join(", ");
  commandText.textContent = opener.dataset.command;
  copy.textContent = "Copy";
  commandDialog.showModal();
}

for (const frame of all(".table")) {
  const table = frame.querySelector("table");
  const unsorted = [...table.tBodies[0].rows];
  for (const heading of all("th:not(.action)", table)) {
    heading.replaceChildren(button(heading.textContent, () => sortBy(table, heading)));
  }
  const save = (suffix, start) => () => {
    const [before, rows, after] = dataOf(frame)[suffix];
    const sorted = [...table.tBodies[0].rows].map((row) => rows[unsorted.indexOf(row)]);
    download(`${frame.dataset.file}.${suffix}`, start + [...before, ...sorted, ...after, ""].join("\n"));
  };
  // Without the byte order mark, Excel misreads names that are not ASCII.
  const files = bar("Download", button("CSV", save("csv", "\ufeff")), button("LaTeX", save("tex", "")));
  files.classList.add("files");
  table.after(files);
  for (const opener of all("[data-command]", table)) opener.onclick = () => showCommand(opener);
  onWidth(frame, () => fit(frame, table));
}
