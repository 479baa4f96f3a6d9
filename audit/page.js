"use strict";

// hostOf takes a name or a whole address, and spells its host as the table does.
function hostOf(text) {
  try {
    return new URL(text.includes("://") ? text : `http://${text}`).hostname.replace(/\.$/, "");
  } catch {
    return text;
  }
}

// matching gives the domains whose names contain the text, and the one that its host lies under.
function matching(rows, text) {
  const name = (row) => row.cells[0].textContent;
  const host = `.${hostOf(text)}`;
  const above = rows.map(name).filter((domain) => host.endsWith(`.${domain}`));
  const [nearest] = above.sort((a, b) => b.length - a.length);
  return rows.filter((row) => name(row) === nearest || name(row).includes(text));
}

function offerSearchAndSort(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headers = [...table.tHead.rows[0].cells];
  const search = document.querySelector("#search");

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const found = matching(rows, wanted);
    body.replaceChildren(...found);
    document.querySelector("#found").textContent = wanted && found.length ? `${found.length} of ${rows.length}` : "";
    document.querySelector("#missed").hidden = found.length > 0;
  }

  headers.forEach((header, column) => {
    const number = (row) => Number(row.cells[column].textContent.replace(/[^\d.]/g, ""));
    const ascending = column === 0
      ? (a, b) => a.cells[0].textContent.localeCompare(b.cells[0].textContent)
      : (a, b) => number(a) - number(b);
    header.addEventListener("click", () => {
      const before = header.getAttribute("aria-sort");
      const up = before ? before === "descending" : column === 0;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", up ? "ascending" : "descending");
      rows.sort((a, b) => (up ? ascending(a, b) : ascending(b, a)));
      show();
    });
  });
  search.addEventListener("input", show);
}

function offerOpeningAll(offer) {
  offer.hidden = false;
  offer.querySelector("button").addEventListener("click", () => {
    document.querySelectorAll("details").forEach((fold) => (fold.open = true));
  });
}

document.querySelectorAll("#sites").forEach(offerSearchAndSort);
offerOpeningAll(document.querySelector("#folds"));
