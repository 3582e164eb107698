"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

// Empty cells go last, whichever way the rest are sorted.
function compare(a, b, sign) {
  if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
  if ("value" in a.dataset) return sign * (a.dataset.value - b.dataset.value);
  return sign * collator.compare(a.textContent, b.textContent);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const body = heading.closest("table").tBodies[0];
    const column = heading.cellIndex;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rows = [...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column], sign));
    for (const row of rows) body.append(row);
  });
}

if (matchMedia("(prefers-reduced-motion: reduce)").matches) {
  for (const pause of document.querySelectorAll(".film input")) pause.checked = true;
}
