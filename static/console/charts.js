// Draws each [data-figure] from the JSON that follows it, in the page's theme and the viewer's zone.

const drawn = new WeakMap();
const dark = matchMedia("(prefers-color-scheme: dark)");
const probe = document.head.appendChild(document.createElement("meta"));

function colour(value) {
  probe.style.color = value;
  return getComputedStyle(probe).color;
}

// Plotly measures in pixels, and the page's type grows on large screens.
function scale() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
}

// Plotly knows no zones, so it is given the time on the viewer's wall.
function wallTime(instant) {
  const date = new Date(instant);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

// Only these keys are read this way, so a name that looks like a colour or a time stays a name.
function forViewer(value, key) {
  if (Array.isArray(value)) return value.map((item) => forViewer(item, key));
  if (value && typeof value === "object") {
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, forViewer(item, name)]));
  }
  if (/color(scale)?$/.test(key) && /^var\(/.test(value)) return colour(value);
  if (/^(x[01]?|range)$/.test(key) && /^\d{4}-\d\d-\d\dT[\d:]{8}Z$/.test(value)) return wallTime(value);
  if (/^(size|[xy]shift|standoff|[lrtb])$/.test(key) && typeof value === "number") return value * scale();
  return value;
}

function draw() {
  for (const chart of document.querySelectorAll("[data-figure]")) {
    const json = chart.nextElementSibling.textContent;
    const version = colour("var(--ink)") + scale() + json;
    if (drawn.get(chart) === version) continue;
    drawn.set(chart, version);
    const { data, layout } = forViewer(JSON.parse(json));
    layout.hoverlabel.font.size = layout.font.size;
    Plotly.react(chart, data, layout, { displayModeBar: false, responsive: true });
  }
}

// Plotly takes a while to start, so the rest of the page is painted first.
await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
await new Promise((loaded) => {
  const src = document.querySelector("[data-plotly]").dataset.plotly;
  document.head.append(Object.assign(document.createElement("script"), { src, onload: loaded }));
});
document.addEventListener("refreshed", draw);
document.addEventListener("themed", draw);
dark.addEventListener("change", draw);
addEventListener("resize", draw);
draw();
