// Outlines all of a job's nodes while the pointer is on one of them, and opens a rack from any of its trays.

const jobsOf = (run) => run?.dataset.jobs.match(/-?\d+/g) ?? [];

function outline() {
  const hovered = jobsOf(document.querySelector(".run:hover"));
  for (const run of document.querySelectorAll(".run")) {
    run.classList.toggle("outlined", jobsOf(run).some((job) => hovered.includes(job)));
  }
}

document.addEventListener("mouseover", outline);
document.addEventListener("refreshed", outline);
document.addEventListener("click", ({ target }) => {
  if (!target.closest("a")) target.closest(".tile")?.querySelector("a.name").click();
});

// The search lives in the address, which is what the page refreshes from.
document.addEventListener("input", ({ target }) => {
  if (target.id !== "find") return;
  const address = new URL(location);
  if (target.value) address.searchParams.set("find", target.value);
  else address.searchParams.delete("find");
  history.replaceState(null, "", address);
});
