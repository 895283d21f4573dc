// Opens a folded part when a link leads to it, and all but the charts' values for printing.
(() => {
  "use strict";

  function openLinked() {
    const fold = document.getElementById(location.hash.slice(1));
    if (fold instanceof HTMLDetailsElement) fold.open = true;
  }

  window.addEventListener("hashchange", openLinked);
  window.addEventListener("beforeprint", () => {
    for (const fold of document.querySelectorAll("details")) fold.open ||= !fold.matches(".values");
  });
  openLinked();
})();
