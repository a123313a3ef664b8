// Outlines a move wherever it appears, before, after and in the table, while the pointer is on any of them.

const movesOf = (element) => element?.dataset.moves.split(" ") ?? [];

function outline() {
  const hovered = movesOf(document.querySelector("[data-moves]:hover"));
  for (const element of document.querySelectorAll("[data-moves]")) {
    element.classList.toggle("followed", movesOf(element).some((move) => hovered.includes(move)));
  }
}

document.addEventListener("mouseover", outline);
document.addEventListener("refreshed", outline);
