"use strict";

// The views, the tabs, and what the other scripts share. All text enters as text, never as markup.

const all = (query, root = document) => [...root.querySelectorAll(query)];
const dataOf = (parent) => JSON.parse(parent.querySelector(":scope > script").textContent);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const button = (label, onclick) => make("button", { type: "button", onclick }, label);
const bar = (...children) => make("div", { className: "bar" }, ...children);

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain;charset=utf-8" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Calls back when an element is first shown, and whenever its width changes.
function onWidth(element, callback) {
  let before = 0;
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width && width !== before) requestAnimationFrame(() => callback((before = width)));
  }).observe(element);
}

function showView(event) {
  const ids = [location.hash.slice(1)];
  const target = all("main [id]").find(({ id }) => ids.includes(id) || ids.includes(encodeURI(id)));
  const view = target?.closest("section") ?? document.querySelector("section");
  for (const section of all("section")) section.hidden = section !== view;
  for (const link of all("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${view.id}` ? "page" : null;
  }
  if (target && target !== view) target.scrollIntoView();
  else if (event) scrollTo(0, 0);
}

addEventListener("hashchange", showView);
showView();

// The headings of tables stay just below the navigation, while that stays itself.
const nav = document.querySelector("nav");
new ResizeObserver(() => {
  const height = getComputedStyle(nav).position === "sticky" ? nav.offsetHeight : 0;
  document.documentElement.style.setProperty("--nav", `${height}px`);
}).observe(nav);

for (const tabs of all(".tabs")) {
  const panels = [...tabs.children];
  const buttons = panels.map((panel) => button(panel.dataset.tab, () => show(panel)));
  const show = (chosen) =>
    panels.forEach((panel, number) => {
      panel.hidden = panel !== chosen;
      buttons[number].ariaPressed = panel === chosen;
    });
  if (panels.length > 1) {
    tabs.prepend(bar(...buttons));
    show(panels[0]);
  }
}

for (const dialog of all("dialog")) {
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
}

const bibliography = document.querySelector("#bibtex pre");
const saveBibliography = () => download("references.bib", bibliography.textContent);
document.querySelector("#references h2").after(bar(button("Download BibTeX", saveBibliography)));
