// Keeps the lab's page current while a run goes on: it fetches the page again,
// and swaps the parts that changed. Without it, the page reloads instead.
(() => {
  "use strict";

  const pollMs = 500;
  const retryMs = 2000;

  /**
   * Each live part as the server last sent it. The document itself won't do for
   * comparing, since tips and folds change it.
   * @type {Map<string, string>}
   */
  const sent = new Map();
  for (const part of document.querySelectorAll("[data-live]")) sent.set(part.id, part.outerHTML);

  // A part that is swapped between press and release would lose the click.
  let pressed = false;
  document.addEventListener("pointerdown", () => { pressed = true; });
  for (const name of ["pointerup", "pointercancel", "pointermove"]) {
    document.addEventListener(name, () => { pressed = false; });
  }

  /** @param {Document} fresh */
  function swap(fresh) {
    for (const part of fresh.querySelectorAll("[data-live]")) {
      if (sent.get(part.id) === part.outerHTML) continue;
      sent.set(part.id, part.outerHTML);
      document.getElementById(part.id)?.replaceWith(part);
    }
  }

  /**
   * @param {string} address
   * @returns {Promise<boolean>} whether the lab answered
   */
  async function refresh(address) {
    try {
      const reply = await fetch(address);
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (!pressed) swap(fresh);
      return reply.ok;
    } catch {
      return false;
    }
  }

  async function follow() {
    const running = document.querySelector("[data-running]");
    if (!running) return;
    // The page's own address may be that of a refused POST, so the server names
    // one to fetch, unless this one will do.
    const answered = document.hidden || await refresh(running.getAttribute("data-running") || location.href);
    document.getElementById("offline")?.toggleAttribute("hidden", answered);
    setTimeout(follow, answered ? pollMs : retryMs);
  }

  setTimeout(follow, pollMs);
})();
