// Everything that a robot or a run says of itself goes in through textContent, so it stays text.
const REFRESH_MS = 100, RETRY_MS = 500, PATIENCE_MS = 2000;
const FORGET_MS = 60_000; // how long a run that the monitor no longer lists can still be asked to stop
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

// The monitor's answer, or null if there is none in time. A hung monitor would keep a plain fetch waiting for ever.
function ask(path, { name, session } = {}, options = {}) {
  const address = name ? `${path}?${new URLSearchParams({ name, session })}` : path;
  return fetch(address, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS), ...options })
    .then((reply) => (reply.ok ? reply.json() : null))
    .catch(() => null);
}

async function loadGeometry(card) {
  if (card.geometry || card.isLoading || !card.isListed || !card.item.has_geometry) return;
  card.isLoading = true;
  card.geometry = await ask("geometry", card.item);
  card.isLoading = false;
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

// The part of a card that must be right even when the monitor says nothing.
function showSafety(card) {
  const robot = card.item, part = (selector) => card.querySelector(selector);
  const isCurrent = !linkTrouble && card.isListed;
  const connection = robot.online ? "online" : "offline";
  say(part(".badge"), isCurrent || robot.ended ? connection : "unknown");
  part(".badge").classList.toggle("live", isCurrent && robot.online);
  const { state, note } = card.stop.report(linkTrouble);
  say(part(".stop-state"), state);
  part(".stop-state").dataset.state = state;
  say(part(".stop-note"), note);
  // A robot that merely looks offline may still be moving, so its button stays.
  const isForgotten = performance.now() - card.listedAt > FORGET_MS && !card.isListed && !card.stop.isPending;
  part(".stop").disabled = robot.ended || isForgotten;
  if (!part(".stop").disabled) card.neededAt = performance.now();
}

function namesakeNote(robot, others) {
  const namesakes = others.filter((other) => other.online && other.name === robot.name && other.session !== robot.session);
  if (!robot.online || !namesakes.length) return "";
  const sharesStop = robot.stop_by === "name" && namesakes.some((other) => other.stop_by === "name");
  if (sharesStop) return "Another robot has this name, and neither can be stopped alone: Stop ends both.";
  return "Another robot has this name. Tell them apart by the run, which each prints as it starts.";
}

function fillRobot(card, others) {
  loadGeometry(card);
  const { geometry, item: robot } = card, { tick, timing } = robot;
  const part = (selector) => card.querySelector(selector);
  say(part(".run"), `run ${robot.session}`);
  say(part(".reason"), robot.reason);
  say(part(".namesake"), namesakeNote(robot, others));
  say(part(".undrawn"), robot.undrawn && `Recorded, but not drawn in full: ${robot.undrawn}.`);
  say(part(".gap"), robot.lost ? `${count(robot.lost)} ticks never arrived. The path is dotted across a gap.` : "");
  say(part(".facts"), [
    robot.started && `started ${new Date(1000 * robot.started).toLocaleTimeString("en-GB")}`,
    geometry?.genome && `genome ${geometry.genome}`,
    tick && `trial ${tick.trial}, ${tick.seconds.toFixed(1)} s`,
    `${robot.reached} of ${robot.trials} reached`,
    `${count(robot.received)} ticks`,
  ].filter(Boolean).join(" · "));
  showResults(part("tbody"), robot.results);
  const series = ["work", "lateness"].map((label, column) => ({ label, points: timing.map((row, index) => [index, row[column]]) }));
  const top = 2 * Math.ceil(Math.max(1, ...timing.flat()) / 2);
  Draw.chart(part(".chart"), series, { right: 99, top, across: "the last 100 ticks", up: "ms" });
  drawPath(part(".arena"), geometry?.arena, robot);
  if (geometry?.network && !robot.undrawn) {
    Draw.pixels(part(".pixels"), geometry.network, tick?.pixels);
    Draw.network(part(".network"), geometry.network, tick?.outputs, tick?.gases);
  } else {
    for (const selector of [".pixels", ".network"]) Draw.absent(part(selector), "not drawn");
  }
}

function drawPath(canvas, arena, { tick, paths }) {
  if (arena) Draw.arena(canvas, arena, arena.layouts[tick?.triangle ?? "left"], paths, tick?.pose);
  else if (tick) Draw.track(canvas, paths, tick.pose);
  else Draw.absent(canvas, "no path yet");
}

function fillEvolution(card) {
  const run = card.item, part = (selector) => card.querySelector(selector);
  say(part(".badge"), { budget: "budget spent", generations: "generation limit" }[run.state] ?? run.state);
  part(".badge").classList.toggle("live", run.state === "running");
  const success = run.success === null ? "" : `success (%) ${(100 * run.success).toPrecision(3)}, `;
  say(part(".facts"), `${run.task} · generation ${count(run.generation)} · best ${success}score ${+run.score.toPrecision(4)} · ${run.seconds.toFixed(0)} s`);
  const history = [...run.curve, [run.evaluations, run.score, run.success]];
  const series = [{ label: "score", points: history.map(([evaluations, score]) => [evaluations, score]) }];
  if (run.success !== null) series.push({ label: "success", points: history.map(([evaluations, , share]) => [evaluations, share]) });
  const scores = history.map(([, score]) => score);
  const bottom = Math.floor(Math.min(0, ...scores)), top = Math.ceil(Math.max(1, ...scores));
  const axes = { right: Math.max(1, run.evaluations), bottom, top, across: `0 to ${count(run.evaluations)} evaluations`, up: "best so far" };
  Draw.chart(part(".chart"), series, axes);
}

function setUpRobot(card) {
  card.stop = new StopOrder(card, (robot) => ask("stop", robot, { method: "POST", keepalive: true }));
  card.querySelector(".stop").onclick = () => {
    card.stop.press();
    showSafety(card);
  };
}

const robots = new Slots(byId("robots"), byId("robot"), (robot) => `${robot.session} ${robot.name}`, setUpRobot);
const evolutions = new Slots(byId("evolutions"), byId("evolution"), (run) => run.name);
let linkTrouble = ""; // why no news of any robot can get here

function show(state) {
  const skipped = `${count(state.junk)} junk and ${count(state.oversized)} oversized skipped`;
  say(byId("about"), `${state.broker} · ${count(state.recorded)} messages recorded in ${state.recording} · ${skipped}`);
  say(byId("crowd"), state.is_crowded ? "There are too many live robots to give each a card. The others are recorded, but have no Stop here." : "");
  const isEmpty = !robots.cards.length && !evolutions.cards.length;
  say(byId("empty"), isEmpty ? `Nothing heard yet. Add --mqtt ${state.broker} to controller or evolver run.` : "");
  for (const card of robots.cards) fillRobot(card, state.robots);
  evolutions.cards.forEach(fillEvolution);
}

function troubleOf(state) {
  if (!state) return "The monitor is not answering.";
  if (state.trouble) return `The monitor can't use the broker: ${state.trouble}.`;
  return state.connected ? "" : "The monitor has not reached the broker yet.";
}

async function refresh() {
  const state = await ask("state");
  setTimeout(refresh, state ? REFRESH_MS : RETRY_MS);
  linkTrouble = troubleOf(state);
  say(byId("trouble"), linkTrouble && `${linkTrouble} What you see is old, and a Stop has to wait.`);
  if (!state) return;
  robots.update(state.robots);
  evolutions.update(state.evolutions);
  watchStops();
  show(state);
}

// This also runs on a timer of its own, so that it never waits for the monitor.
function watchStops() {
  for (const card of robots.cards) {
    card.stop.followUp();
    showSafety(card);
  }
  const isAlarming = document.querySelector('.stop-state[data-state="not confirmed"]');
  document.title = isAlarming ? "Stop not confirmed · GasNet monitor" : "GasNet monitor";
}

// Until the monitor has taken a stop, only this page knows of it.
addEventListener("beforeunload", (event) => {
  if (robots.cards.some((card) => card.stop.isUndelivered)) event.preventDefault();
});
setInterval(watchStops, REFRESH_MS);
refresh();
