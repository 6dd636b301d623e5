// Keeps an open page in step with the record. Reading works without it.
"use strict";

// A refresh leaves alone what the reader has unfolded or typed.
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name, element) =>
  name !== "open" && !(name === "value" && element.matches("textarea, input:not([type=hidden])"));

function localizeTimes() {
  const today = new Date().toDateString();
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    time.title = at.toLocaleString();
    if ("clock" in time.dataset) {
      const day = at.toDateString() === today ? {} : { month: "short", day: "numeric" };
      time.textContent = at.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
    }
  }
}

let toastTimer;
function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 7000);
}

let refreshing = false;
let stale = false;
async function refresh() {
  stale = refreshing;
  if (refreshing) return;
  refreshing = true;
  const atEnd = scrollY > 0 && innerHeight + scrollY > document.body.scrollHeight - 60;
  const follows = atEnd && document.querySelector("[data-follow]");
  try {
    await htmx.ajax("GET", location.pathname + location.search, { source: "#pulse", target: "#main" });
    if (follows) scrollTo(0, document.body.scrollHeight);
  } catch {
    // The pulse shows that the server is away.
  }
  refreshing = false;
  if (stale) refresh();
}

// Browsers allow few connections to one host, so a hidden tab gives its up.
let stream;
function listen() {
  stream?.close();
  if (document.hidden) return;
  const pulse = document.getElementById("pulse");
  const mine = (stream = new EventSource("/live"));
  mine.onmessage = () => {
    pulse.className = "on";
    pulse.textContent = "Live";
    refresh();
  };
  mine.onerror = () => {
    pulse.className = "";
    pulse.textContent = "Reconnecting";
    if (mine.readyState === EventSource.CLOSED) setTimeout(listen, 5000); // a proxy answered in the server's place
  };
}

document.addEventListener("htmx:afterSwap", localizeTimes);
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { elt, verb, path } = detail.requestConfig;
  if (elt.id === "pulse" && path !== location.pathname + location.search) detail.shouldSwap = false; // the filters have changed since
  if (verb === "post" && !detail.isError) {
    elt.querySelectorAll("details").forEach((fold) => (fold.open = false));
    elt.querySelectorAll("#tell, .reply input").forEach((field) => (field.value = ""));
  }
});
document.addEventListener("htmx:responseError", ({ detail }) => {
  if (detail.xhr.status === 401) location.reload();
  else toast(detail.xhr.responseText);
});
document.addEventListener("htmx:sendError", ({ detail }) => {
  if (detail.requestConfig.verb === "post") toast("The server did not answer, so nothing was changed.");
});
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
document.addEventListener("keydown", (event) => {
  const search = document.getElementById("q");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

localizeTimes();
if ("live" in document.body.dataset) {
  document.addEventListener("visibilitychange", listen);
  listen();
  setInterval(() => document.hidden || refresh(), 60000); // "2 minutes ago" ages by itself
}
