// The one state of the page. It lives in the address, so that a link, Back and reload restore it.

// Safari refuses a page that rewrites its address many times a second.
const REWRITE_MS = 150;

/** @type {(hash: string) => State} */
function parse(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const text = (/** @type {string} */ name) => given.get(name) ?? "";
  return {
    tab: text("tab"),
    term: text("term"),
    pattern: text("pattern"),
    place: text("place"),
    rivals: given.has("rivals") ? given.getAll("rivals").filter(Boolean) : null,
    follow: text("follow"),
    time: text("time"),
    search: text("search"),
    sort: text("sort"),
    statistics: given.has("statistics"),
  };
}

/** @param {Partial<State>} view */
export function addressOf(view) {
  const written = new URLSearchParams();
  for (const [name, value] of Object.entries(view)) {
    if (Array.isArray(value)) {
      for (const one of value.length ? value : [""]) written.append(name, one);
    } else if (value) written.set(name, value === true ? "yes" : value);
  }
  return `#${written}`;
}

export let state = parse(location.hash);
let render = (/** @type {State} */ _state) => {};
let rewriting = 0;

function rewrite() {
  clearTimeout(rewriting);
  rewriting = 0;
  history.replaceState(null, "", addressOf(state));
}

/** A step that Back undoes.
 * @param {Partial<State>} change */
export function go(change) {
  if (rewriting) rewrite();
  const before = addressOf(state);
  state = { ...state, ...change };
  if (addressOf(state) !== before) history.pushState(null, "", addressOf(state));
  render(state);
}

/** One of many small changes, such as a typed letter, which adds no step.
 * @param {Partial<State>} change */
export function adjust(change) {
  state = { ...state, ...change };
  rewriting ||= setTimeout(rewrite, REWRITE_MS);
  render(state);
}

/** @param {(state: State) => void} draw is called now, and after every change. */
export function watch(draw) {
  render = draw;
  addEventListener("popstate", () => {
    clearTimeout(rewriting);
    rewriting = 0;
    state = parse(location.hash);
    render(state);
  });
  render(state);
}
