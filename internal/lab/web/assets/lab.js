// Keeps the lab's page current: it fetches the page again, and swaps the parts
// that changed. Without it, the page reloads during a run instead.
(() => {
  "use strict";

  const runningMs = 500;
  const idleMs = 2000;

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

  /**
   * @param {Element} part
   * @returns {HTMLElement[]}
   */
  function controlsOf(part) {
    return [...part.querySelectorAll("a, button:enabled, select, summary, [tabindex]")].filter((control) => control instanceof HTMLElement);
  }

  /**
   * Swaps a part, and leaves its folds and the keyboard as they were. A control that
   * is gone passes the focus to no other, or a key meant for Stop would press Run.
   * @param {Element} old
   * @param {Element} part
   */
  function replace(old, part) {
    const focused = controlsOf(old).find((control) => control === document.activeElement);
    const folds = old.querySelectorAll("details");
    part.querySelectorAll("details").forEach((fold, i) => { fold.open = folds[i]?.open ?? false; });
    old.replaceWith(part);
    if (!focused) return;
    const same = controlsOf(part).find((control) => control.cloneNode().isEqualNode(focused.cloneNode()));
    same?.focus({ preventScroll: true });
  }

  /** @param {Document} fresh */
  function swap(fresh) {
    document.title = fresh.title;
    for (const part of fresh.querySelectorAll("[data-live]")) {
      const old = document.getElementById(part.id);
      if (!old || sent.get(part.id) === part.outerHTML) continue;
      sent.set(part.id, part.outerHTML);
      replace(old, part);
    }
  }

  /** @returns {Promise<boolean>} whether the lab answered */
  async function refresh() {
    let fresh;
    try {
      const reply = await fetch(location.href, { headers: { Accept: "text/html" } });
      fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    } catch {
      return false;
    }
    const { lab } = fresh.body.dataset;
    const own = document.body.dataset;
    if (!lab) return true;
    if (lab !== own.lab) {
      // Its runs are numbered from 1 again, so this address is of another run, or of none.
      own.lab = lab;
      history.replaceState(null, "", own.home);
      document.getElementById("restarted")?.removeAttribute("hidden");
      return refresh();
    }
    if (!pressed) swap(fresh);
    return true;
  }

  const running = () => document.querySelector("[data-running]") !== null;

  async function follow() {
    // A hidden tab follows only a run, whose end its title tells.
    if (running() || !document.hidden) document.getElementById("offline")?.toggleAttribute("hidden", await refresh());
    setTimeout(follow, running() ? runningMs : idleMs);
  }

  // On a small screen the form alone fills it, above what was asked for.
  const asked = document.querySelector("#shown[data-asked]");
  if (asked && asked.getBoundingClientRect().top > window.innerHeight * 0.75) document.getElementById("controls")?.scrollIntoView();

  setTimeout(follow, runningMs);
})();
