// Everything that a robot or a run says of itself goes in through textContent, so it stays text.
const REFRESH_MS = 100;
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

// Keeps one card for each item, so that a button isn't replaced under the pointer.
function showCards(holder, template, items, fill) {
  const cards = new Map([...holder.children].map((card) => [card.dataset.name, card]));
  items.forEach((item, index) => {
    const card = cards.get(item.name) ?? template.content.firstElementChild.cloneNode(true);
    cards.delete(item.name);
    card.dataset.name = item.name;
    if (holder.children[index] !== card) holder.insertBefore(card, holder.children[index] ?? null);
    say(card.querySelector("h2"), item.name);
    fill(card, (selector) => card.querySelector(selector), item);
  });
  cards.forEach((card) => card.remove());
}

async function stop(name) {
  const sent = await fetch(`stop?${new URLSearchParams({ name })}`, { method: "POST" }).then((reply) => reply.ok, () => false);
  if (!sent) alert("The stop could not be sent. Stop the robot by hand.");
}

function loadGeometry(card, { name, session, has_geometry }) {
  if (card.session === session) return;
  card.geometry = null;
  if (!has_geometry) return;
  card.session = session;
  fetch(`geometry?${new URLSearchParams({ name, session })}`)
    .then((reply) => reply.json())
    .then((geometry) => { card.geometry = geometry; }, () => { card.session = null; });
}

function showResults(body, results) {
  const rows = results.toReversed().map(({ trial, triangle, outcome, seconds }) => [trial, triangle, outcome, seconds.toFixed(1)]);
  if (body.shown === String(rows)) return;
  body.shown = String(rows);
  body.replaceChildren();
  for (const values of rows) {
    const row = body.insertRow();
    for (const value of values) row.insertCell().textContent = value;
  }
}

function fillRobot(card, part, robot) {
  loadGeometry(card, robot);
  const { geometry } = card, { tick, timing } = robot;
  say(part(".badge"), robot.online ? "online" : "offline");
  part(".badge").classList.toggle("live", robot.online);
  // Never disabled: a robot that merely looks offline may still be moving.
  part(".stop").onclick = () => stop(robot.name);
  say(part(".reason"), robot.reason);
  say(part(".gap"), robot.lost ? `${count(robot.lost)} ticks never arrived. The path is dotted across a gap.` : "");
  say(part(".facts"), [
    geometry && `genome ${geometry.genome}`,
    tick && `trial ${tick.trial}, ${tick.seconds.toFixed(1)} s`,
    `${robot.reached} of ${robot.trials} reached`,
    `${count(robot.received)} ticks`,
  ].filter(Boolean).join(" · "));
  showResults(part("tbody"), robot.results);
  const series = ["work", "lateness"].map((label, column) => ({ label, points: timing.map((row, index) => [index, row[column]]) }));
  const top = 2 * Math.ceil(Math.max(1, ...timing.flat()) / 2);
  Draw.chart(part(".chart"), series, { right: 99, top, across: "the last 100 ticks", up: "ms" });
  if (!geometry) return;
  Draw.arena(part(".arena"), geometry.arena, geometry.arena.layouts[tick?.triangle ?? "left"], robot.paths, tick?.pose);
  Draw.pixels(part(".pixels"), geometry.network, tick?.pixels);
  Draw.network(part(".network"), geometry.network, tick?.outputs, tick?.gases);
}

function fillEvolution(card, part, run) {
  say(part(".badge"), { budget: "budget spent", generations: "generation limit" }[run.state] ?? run.state);
  part(".badge").classList.toggle("live", run.state === "running");
  const [name, value, factor] = run.success === null ? ["score", run.score, 1] : ["success (%)", run.success, 100];
  say(part(".facts"), `${run.task} · generation ${count(run.generation)} · best ${name} ${(factor * value).toPrecision(3)} · ${run.seconds.toFixed(0)} s`);
  const points = [...run.curve, [run.evaluations, value]].map(([evaluations, best]) => [evaluations, factor * best]);
  const top = run.success === null ? Math.ceil(Math.max(1, ...points.map((point) => point[1]))) : 100;
  const axes = { right: Math.max(1, run.evaluations), top, across: `0 to ${count(run.evaluations)} evaluations`, up: name };
  Draw.chart(part(".chart"), [{ label: "best so far", points }], axes);
}

function show(state) {
  const skipped = `${count(state.junk)} junk and ${count(state.oversized)} oversized skipped`;
  say(byId("about"), `${state.broker} · ${count(state.recorded)} messages recorded in ${state.recording} · ${skipped}`);
  say(byId("trouble"), state.connected ? "" : "The broker can't be reached, so what you see is old, and Stop won't work.");
  const isEmpty = !state.robots.length && !state.evolutions.length;
  say(byId("empty"), isEmpty ? `Nothing heard yet. Add --mqtt ${state.broker} to controller or evolver run.` : "");
  showCards(byId("robots"), byId("robot"), state.robots, fillRobot);
  showCards(byId("evolutions"), byId("evolution"), state.evolutions, fillEvolution);
}

async function refresh() {
  const state = await fetch("state").then((reply) => reply.json()).catch(() => null);
  setTimeout(refresh, state ? REFRESH_MS : 1000);
  if (state) show(state);
  else say(byId("trouble"), "The monitor has stopped, so what you see is old, and Stop won't work.");
}

refresh();
