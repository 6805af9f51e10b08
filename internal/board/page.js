"use strict";
// Whatever comes from the log enters the page as a text node or an attribute's
// value, never as markup.
const $ = (selector) => document.querySelector(selector);
const live = document.documentElement.dataset.live === "true";
const firstRows = 12, moreRows = 100, minute = 60000;
const limits = {};
let data = JSON.parse($("#data").textContent), trouble = "";

function el(spec, ...children) {
  const [name, ...classes] = spec.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}
const each = (spec, texts) => (texts || []).map((text) => el(spec, text));

function span(ms) {
  const m = Math.floor(Math.abs(ms) / minute);
  return m < 1 ? "<1m" : m < 60 ? `${m}m` : m < 2880 ? `${Math.floor(m / 60)}h ${m % 60}m` : `${Math.floor(m / 1440)}d`;
}
const age = (time) => Date.parse(data.now) - Date.parse(time);
function when(time, suffix = " ago") {
  return time && Object.assign(el("time", span(age(time)) + suffix), { title: new Date(time).toLocaleString() });
}

const words = (value) => (value && typeof value === "object" ? Object.values(value).map(words).join(" ") : String(value));
function matching(items) {
  const wanted = $("#search").value.toLowerCase().split(/\s+/).filter(Boolean), agent = $("#agent").value;
  return (items || []).filter((item) => {
    const text = wanted.length ? words(item).toLowerCase() : "";
    return (!agent || [item.agent, item.author, ...(item.owners || [])].includes(agent)) && wanted.every((word) => text.includes(word));
  });
}

// fill draws one section. all is its items before filtering; empty is what to say if there are none.
function fill(id, all, items, headings, cells, empty, footnote) {
  const limit = limits[id] || firstRows, body = [];
  $(`#${id} b`).textContent = items.length;
  if (!items.length) {
    body.push(el("p.dim", all?.length ? "Nothing here matches the filter." : empty));
  } else {
    const row = (item) => el("tr", cells(item).map((cell, i) => {
      const td = el("td", cell);
      if (i && headings[i]) td.dataset.label = headings[i];
      return td;
    }));
    body.push(el("table", el("thead", el("tr", each("th", headings))), el("tbody", items.slice(0, limit).map(row))));
  }
  if (items.length > limit) {
    const more = el("button", `Show ${Math.min(moreRows, items.length - limit)} more of ${items.length}`);
    more.id = `more-${id}`;
    more.onclick = () => { limits[id] = limit + moreRows; draw(); };
    body.push(more);
  }
  if (footnote) body.push(el("p.dim", footnote));
  // Leaving an unchanged section alone keeps the reader's selection.
  const fresh = el("div", body), old = $(`#${id} > div`);
  if (!fresh.isEqualNode(old)) old.replaceWith(fresh);
}

function options(select, label, values) {
  const chosen = select.value, wanted = ["", ...[...new Set([...values, chosen].filter(Boolean))].sort()];
  if (wanted.join("\n") === [...select.options].map((o) => o.value).join("\n") && select.options.length) return;
  select.replaceChildren(...wanted.map((value) => new Option(value || label, value, false, value === chosen)));
}

function drawTimeline() {
  const now = Date.parse(data.now), all = [...(data.claims || []), ...(data.ended || [])];
  const spans = matching(all).filter((s) => s.holds || age(s.until) < 1440 * minute);
  const back = Math.min(1440 * minute, spans.reduce((most, s) => Math.max(most, age(s.since)), 10 * minute));
  const ahead = Math.min(Math.max(back, 120 * minute), spans.reduce((most, s) => Math.max(most, -age(s.until)), minute));
  const x = (time) => Math.max(0, Math.min(100, (100 * (time - now + back)) / (back + ahead)));
  const agents = new Map();
  for (const s of spans) agents.set(s.agent, [...(agents.get(s.agent) || []), s]);
  const track = (own) => {
    const node = el("div.track"), lanes = Math.min(own.length, 4);
    const bar = (kind, from, to) => {
      const i = node.appendChild(el("i" + kind));
      Object.assign(i.style, { left: x(from) + "%", width: x(to) - x(from) + "%" });
      return i;
    };
    own.forEach((s, n) => {
      const since = Date.parse(s.since), until = Date.parse(s.until);
      for (const i of s.holds ? [bar("", since, now), bar(".ahead", now, until)] : [bar(".ended", since, until)]) {
        i.style.top = 5 + (n % lanes) * 10 + "px";
        i.title = s.task;
      }
    });
    bar(".now", now, now);
    node.style.height = 8 + lanes * 10 + "px";
    node.role = "img";
    node.ariaLabel = own.map((s) => s.task).join(", ");
    return node;
  };
  fill("timeline", all, [...agents].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })), ["Agent", `From ${span(back)} ago to ${span(ahead)} ahead`],
    ([agent, own]) => [[agent, el("span.dim", ` ${own.filter((s) => s.holds).length} live`)], track(own)],
    "Claims appear here as bars, one row for each agent.", agents.size && "The line is now. Grey has ended; pale is the lease that is left.");
}

function drawDecisions() {
  const byID = new Map((data.decisions || []).map((d) => [d.id, d]));
  const before = (d, seen = new Set()) => (d.supersedes || []).flatMap((id) => {
    const old = byID.get(id);
    return old && old.superseded_by === d.id && !seen.has(id) && seen.add(id) ? [old, ...before(old, seen)] : [];
  });
  const chains = [...byID.values()].filter((d) => !byID.has(d.superseded_by)).map((d) => ({ ...d, before: before(d) }));
  fill("decisions", chains, matching(chains), ["Decision", "Binds", "Status"], (d) => [
    [el("strong", d.title), " ", el("code", d.id), el("p.dim", d.summary), ...d.before.map((old) => el("p.dim", "↳ replaced ", el("s", old.title), " ", el("code", old.id)))],
    d.paths ? each("code", d.paths) : "everything",
    [el(d.status === "accepted" ? "span.tag" : "span.tag.warn", d.status), el("p.dim", d.author, " ", when(d.date))],
  ], ["No decisions yet. Record one: ", el("code", "githarness decide TITLE --why TEXT")],
  data.older_decisions && `${data.older_decisions} older ones are left out: githarness decisions --all`);
}

function draw() {
  const focused = document.activeElement.id, events = data.events || [];
  const waiting = matching(data.waiting), kind = $("#kind").value;
  document.title = `${data.waiting?.length ? `(${data.waiting.length}) ` : ""}${data.project} · githarness`;
  $("#project").textContent = data.project;
  $("#state").textContent = live && !trouble ? "● live" : "as of " + new Date(data.now).toLocaleString();
  const warnings = [trouble, ...(data.warnings || [])].filter(Boolean);
  if ($("#warnings").textContent !== warnings.join("")) $("#warnings").replaceChildren(...each("p", warnings));
  options($("#agent"), "All agents", [...(data.claims || []), ...events].map((item) => item.agent));
  options($("#kind"), "All kinds", events.map((e) => e.kind));
  $("#waiting").classList.toggle("some", waiting.length > 0);

  fill("waiting", data.waiting, waiting, ["What", "Since", "To say yes"], (w) => [w.text, when(w.since), el("code", w.command)], "Nothing needs you.");
  fill("claims", data.claims, matching(data.claims).sort((a, b) => age(a.since) - age(b.since)), ["Task", "Agent", "Holds", "Why", "Held for", "Lease"], (c) => [
    [el("strong", c.task), c.branch && c.branch !== c.task && el("p.dim", c.branch)], c.agent, each("code", c.holds), c.why, when(c.since, ""),
    c.until_merged ? el("span.tag", "until merged") : age(c.until) > 0 ? el("span.tag.warn", "run out") : when(c.until, " left"),
  ], data.fresh ? ["Nobody holds anything. Take a path: ", el("code", "githarness claim PATH")] : "Claims are unknown. There were none when the log was last seen.");
  drawTimeline();
  fill("areas", data.areas, matching(data.areas).sort((a, b) => !a.tasks - !b.tasks), ["Paths", "Owner", "Claimed by"],
    (a) => [each("code", a.paths), [a.owners.join(", "), " ", a.locked && el("span.tag.warn", "locked")], each("span.tag", a.tasks)],
    ["No owners yet. Add ", el("code", "[[owners]]"), "to .githarness.toml, or run ", el("code", "githarness import codeowners")]);
  fill("unmerged", data.unmerged, matching(data.unmerged), ["Work", "Files", "Overlaps"],
    (w) => [[el("strong", w.task), el("p.dim", w.agent, " ", when(w.since)), el("p.dim", w.branch !== w.task && w.branch)], each("code", w.files), each("span.tag.warn", w.overlaps)],
    "All released work has landed.");
  drawDecisions();
  fill("events", events, matching(events).filter((e) => !kind || e.kind === kind), ["When", "Agent", "Kind", "Task", "What"],
    (e) => [when(e.time), e.agent, el("span.tag", e.kind), e.task, e.kind === "note" ? e.text : e.summary.replace(/^\w+: /, "")],
    ["Nothing has happened yet. Try ", el("code", "githarness note TEXT")], events.length >= 1000 && "These are the latest 1,000. githarness log has the rest.");
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  if (!document.hidden) {
    try {
      const response = await fetch("data");
      if (!response.ok) throw new Error(await response.text());
      [data, trouble] = [await response.json(), ""];
    } catch (error) {
      trouble = `This is the last view, because githarness board did not answer: ${error.message}`;
    }
    draw();
  }
  setTimeout(refresh, 2600);
}

for (const id of ["#search", "#agent", "#kind"]) $(id).addEventListener("input", draw);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("#search")) {
    event.preventDefault();
    $("#search").focus();
  }
});
draw();
if (live) setTimeout(refresh, 2600);
