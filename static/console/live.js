// Refreshes #live in place, shows times in the viewer's zone, and says when the server goes quiet.

const PARTS = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
const toTheMinute = new Intl.DateTimeFormat(undefined, PARTS);
const dateAndTime = new Intl.DateTimeFormat(undefined, { ...PARTS, second: "2-digit" });

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const text = ("minute" in time.dataset ? toTheMinute : dateAndTime).format(new Date(time.dateTime));
    if ("age" in time.dataset) time.title = text;
    else time.textContent = text;
  }
}

// Changes only what differs, so that focus, scroll, selection and half-typed fields all survive.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh) || old.hasAttribute?.("data-keep")) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const before = [...old.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((child, index) => (before[index] ? morph(before[index], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

htmx.defineExtension("morph", {
  handleSwap(style, target, fragment) {
    const fresh = fragment.querySelector(`#${target.id}`);
    // The session has ended, or the page has become another: the server knows where to go.
    if (!fresh) {
      location.reload();
      return [];
    }
    const focused = document.activeElement.id;
    localiseTimes(fresh);
    morph(target, fresh);
    htmx.process(target);
    // Rows may have changed places. Focus follows the link, not the position.
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    document.dispatchEvent(new Event("refreshed"));
    return [];
  },
});

let heardAt = new Date();

document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden) event.preventDefault();
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!detail.successful) return;
  heardAt = new Date();
  document.getElementById("silence").hidden = true;
});

// A request that we aborted, because a newer one replaced it, is none of these.
for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  document.addEventListener(failure, () => {
    const silence = document.getElementById("silence");
    if (!silence.hidden) return;
    silence.textContent = `No news from the server since ${dateAndTime.format(heardAt)}. This page is out of date, and keeps trying.`;
    silence.hidden = false;
  });
}

localiseTimes(document);

// Times are typed in the viewer's zone too.
for (const field of document.querySelectorAll("input[name=zone]")) field.value = dateAndTime.resolvedOptions().timeZone;
for (const label of document.querySelectorAll("[data-zone]")) label.textContent = dateAndTime.resolvedOptions().timeZone;
