// Makes the buttons beside SQL copy it, also in parts that are added later.
(() => {
  "use strict";

  const shownMilliseconds = 2000;

  document.documentElement.classList.add("copies");
  document.addEventListener("click", async ({ target }) => {
    if (!(target instanceof HTMLButtonElement) || !target.matches(".sql > button")) return;
    const code = target.parentElement?.querySelector("code");
    if (!code) return;
    try {
      await navigator.clipboard.writeText(code.textContent ?? "");
      target.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
      target.textContent = "Selected";
    }
    setTimeout(() => (target.textContent = "Copy"), shownMilliseconds);
  });
})();
