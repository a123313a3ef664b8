// The viewer's choice of light or dark. It is no module, so that it runs before the first paint.

{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  document.addEventListener("click", ({ target }) => {
    if (!target.closest("#theme")) return;
    const chosen = (root.dataset.theme ?? system()) === "dark" ? "light" : "dark";
    // Choosing what the system has goes back to following it.
    if (chosen === system()) {
      delete root.dataset.theme;
      localStorage.removeItem("theme");
    } else root.dataset.theme = localStorage.theme = chosen;
    document.dispatchEvent(new Event("themed"));
  });
}
