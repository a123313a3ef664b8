// For every form that changes something: sends it once, and keeps what was typed across signing in again.

const { user, method } = document.getElementById("forms-script").dataset;
const changesSomething = (form) => form?.getAttribute("method") === "post";

// The server acts once anyway. Holding back a second click keeps the first answer, which may show a secret.
const DEAF_FOR_MS = 5000;
const justSent = new WeakSet();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!changesSomething(form) || event.defaultPrevented) return;
  if (justSent.has(form)) return event.preventDefault();
  justSent.add(form);
  setTimeout(() => justSent.delete(form), DEAF_FOR_MS);
  if (form.hasAttribute("data-signs-out")) sessionStorage.removeItem("draft");
});

// In a row that has a button of its own, Enter presses that one.
document.addEventListener("keydown", (event) => {
  const button = event.target.closest?.(".fields.row")?.querySelector("button");
  if (event.key !== "Enter" || event.isComposing || !button || !event.target.matches("input")) return;
  event.preventDefault();
  button.click();
});

// The draft holds the fields that were edited on one page. It stays in this tab, and is only for its author.
const storedDraft = () => JSON.parse(sessionStorage.getItem("draft"));
const store = (draft) => sessionStorage.setItem("draft", JSON.stringify(draft));
const valueProperty = (field) => (field.matches("[type=checkbox], [type=radio]") ? "checked" : "value");

document.addEventListener("input", ({ target: field }) => {
  if (!user || !changesSomething(field.form) || !field.id || !field.name) return;
  if (field.matches("[type=password], [type=file], [multiple]")) return;
  const draft = storedDraft() ?? { user, path: location.pathname, values: {} };
  draft.values[field.id] = field[valueProperty(field)];
  try {
    store(draft);
  } catch {
    sessionStorage.removeItem("draft"); // It is too large, and an older one would mislead.
  }
});

function restore({ values }) {
  const fields = Object.keys(values).map((id) => document.getElementById(id)).filter(Boolean);
  for (const field of fields) field[valueProperty(field)] = values[field.id];
  for (const field of fields) field.dispatchEvent(new Event("input", { bubbles: true }));
  const notice = Object.assign(document.createElement("p"), { className: "notice", role: "status" });
  notice.textContent = "What you had typed is filled in again. Check it, then send it.";
  if (fields.length) document.querySelector("#main:is(main), #content").prepend(notice);
}

const draft = storedDraft();
const belongsHere = draft?.user === user && draft.path === location.pathname;
if (draft && !user) {
  store({ ...draft, wasInterrupted: true }); // This is the sign-in page, or an error page.
} else if (!(belongsHere && method === "POST")) {
  // A form that came back unsaved from a POST still shows its draft. On any other page the draft is over.
  sessionStorage.removeItem("draft");
  if (belongsHere && draft.wasInterrupted) addEventListener("load", () => restore(draft));
}
